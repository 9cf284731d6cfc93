"""Expands allocations and barriers, as the collector has them."""

from pathlib import Path

from passlab import axes, collectors
from passlab.build.job import IR, Facts, Job


def key(job: Job) -> object:
    return axes.reaching("expand", job.settings)


def run(job: Job, out: Path) -> Facts:
    text = collectors.expand(job.text(), job.settings, job.text_name("expand"))
    (out / IR).write_text(text, encoding="utf-8")
    return {}
