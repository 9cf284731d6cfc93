"""Proves a late placement sound. No executable is linked from one until it is."""

import shlex
from pathlib import Path

from passlab.compiler.facts import Facts
from passlab.compiler.stages.compilation import Compilation
from passlab.support.errors import Finding

_VIOLATIONS_SHOWN = 10


def run(build: Compilation, out: Path) -> Facts:
    from passlab.compiler.gc import checker

    violations = checker.check(build.text(), str(build.current))
    if violations:
        lines = [f"check: {build.task('check').subject}: the placement of roots is unsound"]
        lines += map(str, violations[:_VIOLATIONS_SHOWN])
        command = shlex.join(["passlab", "check", str(build.current)])
        raise Finding("\n".join(lines), command=command)
    return Facts()
