"""Has two builds do the same stages again on one core: in turns, or one after the other."""

import os
import random
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from passlab.measure import launcher
from passlab.measure.cores import Cores
from passlab.measure.sequence import TURN_S
from passlab.model.rebuilds import DESERTED, PAUSE, Cost
from passlab.model.runs import Limits
from passlab.support import trees

Both = tuple[Cost | None, Cost | None]
"""The baseline's cost and the variant's; None for a side that has no such stage."""

_COST = TypeAdapter(Cost)
_NO_LIMIT = 1 << 60  # a build has none
# Opening only one end of a named pipe waits for the other, which in turns is never opening too.
_JOINED = 'own=$1 other=$2; shift 2; exec "$@" 3<>"$own" <"$other"'


@dataclass(frozen=True)
class Side:
    """`command` starts the `rebuilder` of its own passlab, and `stages` are those that it has."""

    command: Sequence[str]
    stages: Collection[str]


class RebuildFailed(Exception):
    """`causes` are by the side's place, 0 or 1."""

    def __init__(self, causes: Mapping[int, str]) -> None:
        super().__init__(causes)
        self.causes = causes


def run(
    sides: Sequence[Side],
    stages: Sequence[str],
    cores: Cores,
    chance: random.Random,
    *,
    in_turns: bool,
    limit_s: float,
) -> list[Both]:
    """The costs of each of `stages`, which may repeat. In turns both sides must have them all."""
    plans: list[list[str]] = [[], []]
    for stage in stages:
        for actors in [(0, 1)] if in_turns else chance.sample([(0,), (1,)], 2):
            for place, side in enumerate(sides):
                plans[place].append(stage if place in actors and stage in side.stages else PAUSE)
    # The order of Python's sets changes what a pass costs, so it is alike on both sides.
    environment = {"PYTHONHASHSEED": str(chance.getrandbits(32)), **os.environ}
    limits = Limits(limit_s, _NO_LIMIT, _NO_LIMIT)
    with trees.scratch() as scratch:
        folders, launches = [scratch / "0", scratch / "1"], []
        for side, plan, folder, other in zip(sides, plans, folders, folders[::-1], strict=True):
            (folder / "turn").mkdir(parents=True)
            (folder / "costs").touch()
            os.mkfifo(folder / "pipe")
            argv = ["sh", "-c", _JOINED, "sh", str(folder / "pipe"), str(other / "pipe")]
            argv += [*side.command, str(folder / "costs"), *plan]
            launch = launcher.Launch(
                argv, Path.cwd(), environment, stderr=folder / "log", limits=limits, cores=cores
            )
            launches.append(launcher.Turns(launch, TURN_S, folder / "turn"))
        outcomes = _launched(launches, chance, scratch / "stage" if in_turns else None)
        lines = [(folder / "costs").read_bytes().splitlines() for folder in folders]
        short = [p for p in (0, 1) if len(lines[p]) < len(plans[p]) - plans[p].count(PAUSE)]
        if short:
            guilty = [p for p in (0, 1) if outcomes[p].status not in (0, DESERTED)] or short
            raise RebuildFailed({p: _cause(outcomes[p], folders[p], limit_s) for p in guilty})
    costs = [map(_COST.validate_json, own) for own in lines]

    def cost(place: int, stage: str) -> Cost | None:
        return next(costs[place]) if stage in sides[place].stages else None

    return [(cost(0, stage), cost(1, stage)) for stage in stages]


def _launched(
    both: Sequence[launcher.Turns], chance: random.Random, stage: Path | None
) -> Sequence[launcher.Outcome]:
    if stage:
        order = chance.choice((1, -1))
        first, second = both[::order]
        return launcher.in_turns(first, second, stage)[::order]
    pool = ThreadPoolExecutor(1)
    other = pool.submit(launcher.alone, both[1].launch)
    pool.shutdown(wait=False)  # if we are interrupted, it ends when it finds its partner gone
    return launcher.alone(both[0].launch), other.result()


def _cause(outcome: launcher.Outcome, folder: Path, limit_s: float) -> str:
    if outcome.stopped == "timeout":
        return f"it ran past its limit of {limit_s:g} s"
    printed = (folder / "log").read_text(errors="replace").strip()
    return printed or f"it ended with status {outcome.status}"
