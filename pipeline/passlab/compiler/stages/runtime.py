"""The runtime that a request asks for, as a link line."""

from collections.abc import Sequence

from passlab.compiler import runtime
from passlab.compiler.gc import collectors
from passlab.compiler.gc.collectors.outside import OutsideCollector
from passlab.compiler.linker import libraries, objects
from passlab.compiler.linker.link_line import LinkLine
from passlab.compiler.llvm.tools import Task
from passlab.model import axes
from passlab.model.request import BuildRequest
from passlab.support.errors import PasslabError

_ONLY_WITH = {"passlab_wrote": "`barriers: true`", "passlab_bump": "`inline_bytes`"}


def line(request: BuildRequest, language: Sequence[str], task: Task) -> LinkLine:
    """With `runtime: own` ours only gives the names that the program may define in its place."""
    settings = axes.resolve() if request.runtime == "own" else request.stage_settings
    found = libraries.of_arguments(
        runtime.link_arguments(settings, language, request.collector), task
    )
    if isinstance(target := collectors.target(settings), OutsideCollector):
        ours = ("runtime-", "collector-")
        theirs = (
            f
            for f in found.files
            if f.name.startswith(runtime.USERS) or not f.name.startswith(ours)
        )
        files = [*theirs, *found.found]
        defined = {name for file in files for name in objects.defined(file)}
        name = f"the collector {request.settings['collector']}"
        if missing := [symbol for symbol in target.defines if symbol not in defined]:
            raise PasslabError(
                f"{name} does not define {', '.join(missing)}; see passlab_collector.h"
            )
        for symbol in defined & _ONLY_WITH.keys() - {*target.defines}:
            raise PasslabError(
                f"{name} defines {symbol}, which is used only with {_ONLY_WITH[symbol]}"
            )
    return found
