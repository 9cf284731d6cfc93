"""Turns root frames into plain IR, as the collector has them."""

from pathlib import Path

from passlab.compiler.facts import Facts
from passlab.compiler.gc import collectors
from passlab.compiler.gc.lowering.final import lower
from passlab.compiler.stages.compilation import IR, Compilation
from passlab.model import axes


def key(build: Compilation) -> object:
    return axes.reaching("expand", build.settings)


def run(build: Compilation, out: Path) -> Facts:
    text = lower(build.text(), collectors.target(build.settings), build.text_name("lower"))
    (out / IR).write_text(text, encoding="utf-8")
    return Facts()
