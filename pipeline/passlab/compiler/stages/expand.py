"""Expands allocations and barriers, as the collector has them."""

from pathlib import Path

from passlab.compiler.facts import Facts
from passlab.compiler.gc import collectors
from passlab.compiler.stages.compilation import IR, Compilation


def run(build: Compilation, out: Path) -> Facts:
    text = collectors.expand(build.text(), build.settings, build.text_name("expand"))
    (out / IR).write_text(text, encoding="utf-8")
    return Facts()
