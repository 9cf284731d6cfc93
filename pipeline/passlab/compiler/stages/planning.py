"""What can be said of a build before it starts. Planning asks thousands of times, so nothing here
fetches a toolchain or reads a file twice."""

from contextlib import AbstractContextManager
from pathlib import Path

import llvmlite

from passlab.compiler.frontends import languages
from passlab.compiler.gc import collectors
from passlab.compiler.llvm import optimiser, user_code
from passlab.compiler.llvm.backend import Install
from passlab.compiler.stages import roots
from passlab.compiler.stages.compilation import Compilation
from passlab.model import axes
from passlab.model.request import BuildRequest
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, failing_at, suggest


def start(request: BuildRequest) -> Compilation:
    return Compilation(request, languages.language_of(request.sources))


def reproducible(request: BuildRequest, stage: str) -> AbstractContextManager[None]:
    """Gives a failure within it this stage and the command of this build, unless it has its own."""
    words: list[str | Path] = [request.folder] if request.folder else [*request.sources]
    words += ["--executable", request.executable] if request.executable else []
    for name, value in axes.changed(request.settings).items():
        words += ["--set", f"{name}={value}"]
    return failing_at(stage, "passlab", "build", *words, "-o", "a.out")


def check_request(request: BuildRequest) -> None:
    """Refuse the settings, the flags and the mixtures of sources that cannot be built."""
    for source in request.sources:
        if not source.is_file():
            raise PasslabError(f"{source}: {'not a file' if source.exists() else 'no such file'}")
    build = start(request)
    for axis in filter(lambda axis: axis.section, axes.AXES.values()):
        valid = [*axis.values, *getattr(request, axis.section)]
        if (name := request.settings[axis.name]) not in valid:
            raise PasslabError(
                f"'{name}' is not a value of {axis.name}, nor a name under `{axis.section}:` in "
                f"the config: {suggest(name, valid)}"
            )
    chosen, applicable = axes.changed(request.settings), languages.applicable_axes(request.sources)
    axes.check_together(chosen)
    for name in sorted(chosen.keys() & {"flags", "lto", "pgo"} - applicable):
        raise PasslabError(f"`{name}` does not apply to a program in {build.language.title}")
    if request.runtime == "own" and build.language.runtime:
        raise PasslabError(
            f"`runtime: own` is for programs in IR, and one in {build.language.title} needs "
            "passlab's. Name your collector under `collectors:` in the config"
        )
    optimiser.check(request.settings)
    languages.cc_flags(request)
    _user_code(build)  # reads each of its files
    if build.user_pass and build.user_pass.plugin:
        user_code.require_install(build.backend)
    if axes.OUR_COLLECTOR in languages.features(request.sources, request.runtime):
        collectors.check_settings(build.settings)
    for language, sources in languages.parts(request.sources).items():
        language.check(request, sources)


def _user_code(build: Compilation) -> object:
    policy, own = build.policy, build.user_pass
    sources = build.request.collector.sources if build.request.collector else ()
    collector = list(map(reads.content, sources))
    return [policy and user_code.identity(policy), own and user_code.identity(own), collector]


def toolchains_needed(request: BuildRequest) -> list[str]:
    """The names, for `toolchains.prefix`, of what the build will use."""
    build, names = start(request), list[str]()
    settings, llvm = request.settings, optimiser.chosen(request.settings)
    is_plain = settings["without"] == settings["pass"] == axes.NONE and settings["pgo"] == "off"
    if isinstance(llvm, Install) and not (is_plain and optimiser.is_clangs(settings)):
        names += filter(None, [llvm.toolchain])
    for language in languages.parts(request.sources):
        names += language.toolchains(request)
    if axes.DIALECT in languages.features(request.sources):
        if roots.needs_helper(build):
            names.append(roots.HELPER)
        names += collectors.target(build.settings).toolchains
    return names


def inputs_digest(request: BuildRequest) -> object:
    """A JSON value for what a build is asked to read. Its tools report the rest as it runs."""
    built = {name: v for name, v in request.settings.items() if axes.AXES[name].stage != "run"}
    return [
        request.model_copy(update={"settings": built}).model_dump(mode="json"),
        [(file.name, reads.content(file)) for file in languages.all_files(request.sources)],
        _user_code(start(request)),
        llvmlite.__version__,
    ]
