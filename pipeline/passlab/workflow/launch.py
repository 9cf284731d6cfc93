"""Starting Snakemake from a command, in this process."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from passlab.workflow import starter

# Snakemake reinterprets a plain value of --config, so a command nests its own under one key.
COMMAND_LINE = "passlab_run"
PROJECT = "passlab_project"  # the project's folder, where Snakemake has to work in another
COMPARISON = "passlab_comparison"  # a comparison's results folder, in place of any project

_SNAKEFILES = ("Snakefile", "snakefile", "workflow/Snakefile", "workflow/snakefile")
_PROFILE = Path("profiles/default")


def passed_on(words: Sequence[str] | None) -> tuple[list[str], list[str]]:
    """A command's last arguments, and the options after `--` that Typer leaves at their end."""
    options = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    return list(words or [])[: max(0, len(words or []) - len(options))], options


def snakemake(words: Sequence[str], options: Sequence[str], chosen: Mapping[str, Any]) -> int:
    """Its exit status. `chosen` is laid over the config, and the user's `options` over that."""
    from snakemake import cli

    try:
        cli.main([*words, *_with_config(options, chosen)])
    except SystemExit as ended:
        return int(ended.code or 0)
    return 0


def workflow_files(*, own: bool) -> list[str]:
    """The Snakefile and default profile that a project starts with, unless it may use its `own`."""
    found = next(filter(_uses_passlab, map(Path, _SNAKEFILES)), None) if own else None
    words = ["--snakefile", str((found or starter() / "Snakefile").absolute())]
    if found and not any((home / _PROFILE).is_dir() for home in (Path(), found.parent)):
        words += ["--workflow-profile", str(starter() / _PROFILE)]
    return words


def _uses_passlab(snakefile: Path) -> bool:
    """A folder may also hold a workflow that has nothing to do with ours."""
    included = (file for pattern in ("*.smk", "*/*.smk") for file in snakefile.parent.glob(pattern))
    return snakefile.is_file() and any(b"passlab" in f.read_bytes() for f in (snakefile, *included))


def _with_config(options: Sequence[str], chosen: Mapping[str, Any]) -> list[str]:
    """Snakemake keeps only its last --config, so ours joins the user's."""
    ours = {key: value for key, value in chosen.items() if value}
    pairs = [f"{COMMAND_LINE}={json.dumps(ours, default=str, ensure_ascii=False)}"] * bool(ours)
    options = [w for o in options for w in (o.split("=", 1) if o[:9] == "--config=" else [o])]
    places = [i for i, option in enumerate(options) if option in ("--config", "-C")]
    if places:
        return [*options[: places[-1] + 1], *pairs, *options[places[-1] + 1 :]]
    return [*options, "--config", *pairs] if pairs else list(options)
