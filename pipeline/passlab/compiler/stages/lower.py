"""Turns root frames into plain IR, as the collector has them."""

from pathlib import Path

from passlab.compiler.gc import collectors
from passlab.compiler.gc.lowering.final import lower
from passlab.compiler.stages.compilation import IR, Facts, Job
from passlab.model import axes


def key(job: Job) -> object:
    return axes.reaching("expand", job.settings)


def run(job: Job, out: Path) -> Facts:
    text = lower(job.text(), collectors.target(job.settings), job.text_name("lower"))
    (out / IR).write_text(text, encoding="utf-8")
    return {}
