"""Places roots. Nothing optimises the IR after this."""

import gzip
import json
import re
import time
from pathlib import Path

from passlab.compiler.facts import Facts
from passlab.compiler.gc.placement.outcome import Explanation, Placement
from passlab.compiler.llvm.backend import LLVMLITE, Install
from passlab.compiler.stages.compilation import IR, Compilation
from passlab.model import axes
from passlab.support import toolchains

HELPER = f"llvm{LLVMLITE}"
SLOTS = "slots.json.gz"
_LOCATION = re.compile(r",? !dbg !\d+")


def key(build: Compilation) -> object:
    """The other strategies lower the module too, and one of them runs LLVM."""
    if build.settings["rooting"] == "late":
        return None
    helper = toolchains.identity(HELPER) if needs_helper(build) else None
    return [axes.reaching("expand", build.settings), build.backend.identity, helper]


def needs_helper(build: Compilation) -> bool:
    """llvmlite cannot make statepoints, so an `opt` of its version does."""
    return build.settings["rooting"] == "statepoint" and not isinstance(build.backend, Install)


def run(build: Compilation, out: Path) -> Facts:
    from passlab.compiler.gc import strategies

    start = time.thread_time()
    placement = strategies.apply(build.text(), build.settings, build.text_name("roots"))
    (out / IR).write_text(placement.text, encoding="utf-8")
    metrics = {}
    if isinstance(placement, Placement) and build.settings["rooting"] == "late":
        metrics["roots_s"] = round(time.thread_time() - start - placement.explaining_s, 6)
        pictures = {one.stats.function: _picture(one) for one in placement.explanations}
        (out / SLOTS).write_bytes(gzip.compress(json.dumps(pictures).encode(), 1, mtime=0))
    return Facts(metrics, {stats.function: vars(stats) for stats in placement.functions})


def _picture(explanation: Explanation) -> object:
    safepoints = [
        {
            "block": point.block,
            "instruction": _LOCATION.sub("", point.instruction.strip()),
            "callee": point.callee or "(indirect call)",
            "holders": {slot: value for slot, value in enumerate(point.slots) if value},
        }
        for point in explanation.safepoints
    ]
    text = _LOCATION.sub("", explanation.text)
    return {"slots": explanation.stats.root_slots, "safepoints": safepoints, "ir": text}
