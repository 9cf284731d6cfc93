"""The sampling settings that commands take as options."""

from typing import Any

from pydantic import ValidationError

from passlab.model.sampling import Sampling
from passlab.support.errors import PasslabError


def thresholds(options: list[str], others: dict[str, Any]) -> dict[str, Any]:
    """The sampling settings that --threshold gives, which are checked along with `others`."""
    settings: dict[str, Any] = {"thresholds": {}}
    for metric, _, size in (option.rpartition("=") for option in options):
        (settings["thresholds"] if metric else settings)[metric or "threshold"] = size
    try:
        Sampling.model_validate(settings | others)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        raise PasslabError(f"{first['loc'][0]}: {reason}") from None
    return settings
