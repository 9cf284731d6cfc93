"""Places roots. Nothing optimises the IR after this."""

import dataclasses
import gzip
import json
import time
from pathlib import Path

from passlab.compiler.gc.placement.outcome import Explanation, Placement
from passlab.compiler.llvm.backend import LLVMLITE, Install
from passlab.compiler.stages.compilation import IR, Facts, Job
from passlab.model import axes
from passlab.support import toolchains

HELPER = f"llvm{LLVMLITE}"
SLOTS = "slots.json.gz"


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

    start = time.thread_time()
    placement = strategies.apply(job.text(), job.settings, job.text_name("roots"))
    (out / IR).write_text(placement.text, encoding="utf-8")
    metrics = {}
    if isinstance(placement, Placement) and job.settings["rooting"] == "late":
        metrics["roots_s"] = round(time.thread_time() - start - placement.explaining_s, 6)
        pictures = {one.stats.function: _picture(one) for one in placement.explanations}
        (out / SLOTS).write_bytes(gzip.compress(json.dumps(pictures).encode(), 1, mtime=0))
    functions = [dataclasses.asdict(stats) for stats in placement.functions]
    return {"functions": functions, "metrics": metrics}


def _picture(explanation: Explanation) -> object:
    safepoints = [
        {
            "block": point.block,
            "instruction": point.instruction.strip(),
            "callee": point.callee or "(indirect call)",
            "holders": {slot: value for slot, value in enumerate(point.slots) if value},
        }
        for point in explanation.safepoints
    ]
    return {"slots": explanation.stats.root_slots, "safepoints": safepoints, "ir": explanation.text}
