"""A C program as its compiler builds it without passlab: each file alone, and then one link.

None of our passes touches it, so what it prints is what every variant of it should.
"""

from pathlib import Path

from passlab.compiler.frontends.c import clang
from passlab.compiler.linker import flags, linkable, native, objects, traces
from passlab.compiler.linker.link_inputs import Natives
from passlab.compiler.llvm.backend import LEVELS, select
from passlab.compiler.llvm.tools import Task
from passlab.compiler.stages.compilation import Job, shown
from passlab.compiler.stages.planning import check_request
from passlab.model import axes
from passlab.model.request import BuildRequest
from passlab.support import cache
from passlab.support.cache import reads
from passlab.support.errors import PasslabError

_STAGE = "ordinary"
_EXECUTABLE = "program"
_CHOOSE_THE_RUNTIME = ("collector", "rooting")


def simplified(request: BuildRequest) -> BuildRequest:
    """The request with all that cannot affect this build at its default."""
    given, settings = request.settings, axes.resolve()
    if request.runtime == "passlab":
        settings |= {name: given[name] for name in _CHOOSE_THE_RUNTIME}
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


def _build(request: BuildRequest) -> tuple[Path, Natives]:
    job = Job(simplified(request))
    if job.language != "c":
        raise PasslabError(f"{job.task(_STAGE)}: only C has an ordinary build")
    with reads.recording():
        check_request(job.request)
        native.add_libraries(job)
        program = [_compiled(job, source) for source in request.sources]
        others = job.libraries
        wanted = others.undefined().union(*map(objects.undefined, program))
        if request.runtime == "passlab" and native.asks_for_runtime(wanted):
            others = others.with_runtime(native.runtime(job), program)
        return _linked(Natives([*program]) + others, job.task(_STAGE)), others


def _compiled(job: Job, source: Path) -> Path:
    home = job.request.home
    name, task = clang.relative_name(source, home), Task(_STAGE, shown(source))
    command = [
        *clang.command(job.backend),
        # As in our build, dead code may refer to what nothing defines.
        *(f"-{job.settings['opt']}", "-ffunction-sections", "-fdata-sections"),
        *flags.words(flags.of(job.request).compiling),
        *(f"-I{clang.RUNTIME_HEADERS}", "-c"),
    ]

    def produce(out: Path) -> list[reads.Read]:
        return traces.compile(command, name, out / "0.o", task, home).reads()

    tool = [clang.identity(job.backend), cache.code_digest(traces.__name__)]
    key = [command, name, str(home), reads.content(source), tool]
    return cache.traced(_STAGE, key, produce) / "0.o"


def _linked(inputs: Natives, task: Task) -> Path:
    def produce(out: Path) -> list[reads.Read]:
        line = linkable.line(list(map(str, inputs.words)))
        trace = traces.link(line, out / _EXECUTABLE, task, inputs.folder or Path("/"))
        trace.files.difference_update(inputs.files)  # the key has their content
        return trace.reads()

    key = [inputs.identity, reads.state(reads.compiler("cc")), cache.code_digest(__name__)]
    return cache.traced(_STAGE, key, produce) / _EXECUTABLE
