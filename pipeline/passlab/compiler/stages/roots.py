"""Places roots. Nothing optimises the IR after this."""

import dataclasses
from pathlib import Path

from passlab.compiler.llvm.backend import LLVMLITE, Install
from passlab.compiler.stages.compilation import IR, Facts, Job
from passlab.model import axes
from passlab.support import toolchains

HELPER = f"llvm{LLVMLITE}"


def key(job: Job) -> object:
    settings = axes.reaching("place", job.settings)
    if settings["rooting"] == "late":
        return settings
    helper = toolchains.identity(HELPER) if needs_helper(job) else None
    return [settings, job.settings["collector"], job.backend.identity, helper]


def needs_helper(job: Job) -> bool:
    """llvmlite cannot make statepoints, so an `opt` of its version does."""
    return job.settings["rooting"] == "statepoint" and not isinstance(job.backend, Install)


def run(job: Job, out: Path) -> Facts:
    from passlab.compiler.gc import strategies

    placement = strategies.apply(job.text(), job.settings, job.text_name("roots"))
    (out / IR).write_text(placement.text, encoding="utf-8")
    return {"functions": [dataclasses.asdict(stats) for stats in placement.functions]}
