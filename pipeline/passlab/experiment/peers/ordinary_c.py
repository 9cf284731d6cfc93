"""A C program as its compiler builds it without passlab: each file alone, and then one link.

None of our passes touches it, so what it prints is what every variant of it should.
"""

from pathlib import Path

from passlab.compiler import runtime
from passlab.compiler.cc import flags, traced
from passlab.compiler.frontends import languages
from passlab.compiler.frontends.c import clang
from passlab.compiler.linker import linkable, objects
from passlab.compiler.linker.libraries import of_arguments, of_program
from passlab.compiler.linker.link_line import LinkLine
from passlab.compiler.llvm.backend import LEVELS, select
from passlab.compiler.llvm.tools import Task, shown
from passlab.compiler.stages.planning import check_request, reproducible
from passlab.model import axes
from passlab.model.request import BuildRequest
from passlab.support import cache
from passlab.support.cache import reads
from passlab.support.errors import PasslabError

_STAGE = "ordinary"
_EXECUTABLE = "program"


def simplified(request: BuildRequest) -> BuildRequest:
    """The request with all that cannot affect this build at its default."""
    given, settings = request.settings, axes.resolve()
    if request.runtime == "passlab":
        for name, axis in axes.AXES.items():
            if axes.OUR_COLLECTOR in axis.affects and axis.stage != "run":
                settings[name] = given[name]
    if select(given).clang() != select(settings).clang():
        settings["llvm"] = given["llvm"]
    settings["opt"] = given["opt"] if given["opt"] in LEVELS else "O2"
    return request.model_copy(update={"settings": settings, "policies": {}, "passes": {}})


def build(request: BuildRequest) -> Path:
    """The executable, which lies in the cache."""
    return _build(request)[0]


def libraries(request: BuildRequest) -> list[Path]:
    """The files that the executable was linked with where they lie, as `Build.libraries`."""
    return _build(request)[1].found


def _build(request: BuildRequest) -> tuple[Path, LinkLine]:
    request, task = simplified(request), Task(_STAGE, shown(*request.sources))
    with reads.recording(), reproducible(request, _STAGE):
        if languages.language_of(request.sources).reference != _STAGE:
            raise PasslabError(f"{task}: only C has an ordinary build")
        check_request(request)
        backend, given = select(request.settings), languages.cc_flags(request)
        others = of_program(request, given, clang.effects(request).linking, task)
        command = [
            *clang.command(backend),
            # As in our build, dead code may refer to what nothing defines.
            *(f"-{request.settings['opt']}", "-ffunction-sections", "-fdata-sections"),
            *flags.words(given.compiling),
        ]
        tool = clang.identity(backend)
        program = [traced.object_file(command, tool, s, request, _STAGE) for s in request.sources]
        wanted = others.undefined().union(*map(objects.undefined, program))
        if request.runtime == "passlab" and runtime.is_asked_for(wanted):
            ours = of_arguments(runtime.link_arguments(request.settings), task)
            others = others.with_runtime(ours, program)
        return _linked(LinkLine([*program]) + others, task), others


def _linked(inputs: LinkLine, task: Task) -> Path:
    def produce(out: Path) -> list[reads.Read]:
        line = linkable.line(list(map(str, inputs.words)))
        trace = traced.link(line, out / _EXECUTABLE, task, inputs.folder or Path("/"))
        trace.files.difference_update(inputs.files)  # the key has their content
        return trace.reads()

    key = [inputs.identity, reads.state(reads.compiler("cc")), cache.code_digest(__name__)]
    return cache.traced(_STAGE, key, produce) / _EXECUTABLE
