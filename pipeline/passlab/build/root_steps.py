"""The work of the stages that only programs in the GC dialect go through.

Nothing optimises the IR after these, and no executable is linked from a late placement until it is
proved sound.
"""

import dataclasses
from pathlib import Path

from passlab import axes, collectors
from passlab.build.job import IR, Facts, Job
from passlab.errors import Finding

_VIOLATIONS_SHOWN = 10


def _name(job: Job, stage: str) -> str:
    """What an error calls the text: its line numbers are those of the stage's input file."""
    return f"{stage}: {job.task(stage).subject}: {job.current}"


def expand(job: Job, out: Path) -> Facts:
    text = collectors.expand(job.text(), job.settings, _name(job, "expand"))
    (out / IR).write_text(text, encoding="utf-8")
    return {}


def place_key(job: Job) -> object:
    settings = axes.reaching("place", job.settings)
    if settings["rooting"] == "late":
        return settings
    return [settings, job.settings["collector"], job.backend.identity]


def place(job: Job, out: Path) -> Facts:
    from passlab import rooting

    placement = rooting.apply(job.text(), job.settings, _name(job, "roots"))
    (out / IR).write_text(placement.text, encoding="utf-8")
    return {"functions": [dataclasses.asdict(stats) for stats in placement.functions]}


def check(job: Job, out: Path) -> Facts:
    from passlab.roots import checker

    violations = checker.check(job.text(), str(job.current))
    if violations:
        lines = [f"check: {job.task('check').subject}: the placement of roots is unsound"]
        lines += map(str, violations[:_VIOLATIONS_SHOWN])
        raise Finding("\n".join([*lines, f"To reproduce: passlab check {job.current}"]))
    return {}


def lower(job: Job, out: Path) -> Facts:
    from passlab.roots import lower

    text = lower.lower(job.text(), collectors.target(job.settings), _name(job, "lower"))
    (out / IR).write_text(text, encoding="utf-8")
    return {}
