"""Proves a late placement sound. No executable is linked from one until it is."""

from pathlib import Path

from passlab.compiler.stages.compilation import Facts, Job
from passlab.support.errors import Finding

_VIOLATIONS_SHOWN = 10


def key(job: Job) -> object:
    return None


def run(job: Job, out: Path) -> Facts:
    from passlab.compiler.gc import checker

    violations = checker.check(job.text(), str(job.current))
    if violations:
        lines = [f"check: {job.task('check').subject}: the placement of roots is unsound"]
        lines += map(str, violations[:_VIOLATIONS_SHOWN])
        raise Finding("\n".join([*lines, f"To reproduce: passlab check {job.current}"]))
    return {}
