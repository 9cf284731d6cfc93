"""A level's pipeline less one pass, with everything else about the level as it was.

From LLVM 22 the pass is skipped wherever it would run. An older one prints its pipeline, which is
run again without the pass, once it has been seen to do what the level does to the same module.
A name that would change nothing is refused.
"""

import json
import re
from pathlib import Path

from passlab.compiler.llvm import inputs
from passlab.compiler.llvm.backend import Install
from passlab.compiler.llvm.tools import Task, Usage
from passlab.support import cache
from passlab.support.errors import PasslabError, suggest
from passlab.support.process import run_tool

SKIPS_FROM = 22

# Every kind of pass finds something to run on here, a loop too.
_PROBE = """
declare i1 @again()
define void @probe() {
  br label %loop
loop:
  %again = call i1 @again()
  br i1 %again, label %loop, label %end
end:
  ret void
}
"""
_RUN = re.compile(r"running pass ([a-z][a-z0-9-]*) ")
_PRINTED = re.compile(r"(?<![^,(])([a-z][a-z0-9-]*)(<[^>]*>)?(?![^,)])")
_EMPTY_GROUP = re.compile(r"(?<![^,(])[a-z-]+(?:<[^>]*>)?\(,*\)")
_NO_TRANSFORM = re.compile(r"verify|require|invalidate|coro-.*|.*-advisor-.*")
# What a level gives its passes, and a printed pipeline leaves out.
_UNPRINTED = {
    "O3": ["-inlinedefault-threshold=250", "-locally-hot-callsite-threshold=525"],
    "Os": ["-inlinedefault-threshold=50"],
    "Oz": ["-inlinedefault-threshold=5", "-rotation-max-header-size=0"],
}
_ONLY_ON_GPUS = "speculative-execution"  # which is not printed either


def skipping(llvm: Install, level: str, name: str, options: list[str]) -> list[str]:
    """The options that leave the pass out, from LLVM 22. `options` may add passes to the level."""
    naming = ["-opt-disable=none", "-opt-disable-enable-verbosity"]
    _check(llvm, level, name, _RUN.findall(_asked(llvm, level, [*options, *naming])))
    return [f"-opt-disable={name}"]


def run_printed(
    llvm: Install, level: str, name: str, source: Path, output: Path, task: Task, *more: str
) -> Usage:
    """For an older LLVM, and where the runs of passes are limited, which turns skipping off."""
    whole = _less(_asked(llvm, level, ["-print-pipeline-passes"]), _ONLY_ON_GPUS)
    options = _UNPRINTED.get(level, [])
    _check(llvm, level, name, [one for one, _ in _PRINTED.findall(whole)])
    llvm.optimise(source, output, level, task)
    usual = output.read_bytes()
    llvm.optimise(source, output, whole, task, *options)
    if output.read_bytes() != usual:
        raise PasslabError(
            f"{task}: `without` would change more than {name}: the pipeline that LLVM {llvm.major} "
            f"prints for {level} does not do what {level} does"
            + f". Use LLVM {SKIPS_FROM} or later"
            * (llvm.major < SKIPS_FROM)
        )
    return llvm.optimise(source, output, _less(whole, name), task, *options, *more)


def _check(llvm: Install, level: str, name: str, found: list[str]) -> None:
    names = sorted({one for one in found if not _NO_TRANSFORM.fullmatch(one)} - {_ONLY_ON_GPUS})
    if name not in names:
        raise PasslabError(
            f"without: LLVM {llvm.major} has no pass '{name}' to leave out at {level}: "
            f"{suggest(name, names)} It has {', '.join(names)}"
        )


def _less(pipeline: str, name: str) -> str:
    def kept(one: re.Match[str]) -> str:
        return one[0] if one[1] != name or one[2] == "<only-mandatory>" else ""

    text, emptied = _PRINTED.sub(kept, pipeline), 1
    while emptied:
        text, emptied = _EMPTY_GROUP.subn("", text)
    return re.sub(r"(?<![^,(]),|,+(?=\)|$)", "", text)


def _asked(llvm: Install, level: str, options: list[str]) -> str:
    words = [f"-passes=default<{level}>", *options, "-disable-output"]

    def ask(out: Path) -> None:
        argv: list[str | Path] = [llvm.tool("opt"), *words, inputs.stash(_PROBE, "probe.ll")]
        done = run_tool(argv, stage="optimise", subject="without")
        (out / "json").write_text(json.dumps(done.stdout.strip() or done.stderr))

    key = [llvm.identity, words, cache.code_digest(__name__)]
    return str(json.loads((cache.cached("passes", key, ask) / "json").read_text()))
