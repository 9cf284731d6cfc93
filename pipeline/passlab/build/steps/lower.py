"""Turns root frames into plain IR, as the collector has them."""

from pathlib import Path

from passlab import axes, collectors
from passlab.build.job import IR, Facts, Job
from passlab.roots.lower import lower


def key(job: Job) -> object:
    return axes.reaching("expand", job.settings)


def run(job: Job, out: Path) -> Facts:
    text = lower(job.text(), collectors.target(job.settings), job.text_name("lower"))
    (out / IR).write_text(text, encoding="utf-8")
    return {}
