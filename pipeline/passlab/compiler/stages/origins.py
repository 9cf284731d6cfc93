"""Tells what made each stage's output, apart from what it was made of.

A cache key mixes the two and may hold paths, so it cannot say whether a stage itself differs
between two copies of a project.
"""

from pathlib import Path

from passlab.compiler.frontends import languages
from passlab.compiler.llvm import optimiser, user_code
from passlab.compiler.stages import executable, objects
from passlab.compiler.stages.compilation import Compilation
from passlab.model import axes
from passlab.model.rebuilds import Origin
from passlab.support import cache, toolchains
from passlab.support.cache import entries, reads


def of_frontend(build: Compilation) -> Origin:
    """Its modules stand for the headers and other files that it read."""
    request = build.request
    used = languages.parts(request.sources)
    tools = [
        toolchains.identity(name) for language in used for name in language.toolchains(request)
    ]
    if not build.language.join:  # its modules are for LLVM to read
        tools.append(build.backend.identity)
    applicable = languages.applicable_axes(request.sources)
    settings = {name: request.settings[name] for name in applicable}
    return _origin(
        [cache.code_digest(language.translate.__module__) for language in used],
        tools,
        [axes.reaching("frontend", settings), request.flags],
        list(map(reads.content, [*request.sources, *build.modules])),
    )


def of_objects(build: Compilation) -> Origin:
    """Likewise, its objects do."""
    request, own = build.request, build.user_pass
    read = [entries.contents_read(file.parent) for file in build.objects] if own else []
    return _origin(
        cache.code_digest(objects.__name__),
        [objects.tools_of(build), own and user_code.content(own), read],
        [axes.changed(request.settings), request.flags],
        list(map(reads.content, [*request.sources, *build.objects])),
    )


def of_step(build: Compilation, name: str, module: str, key: object, folder: Path) -> Origin:
    """`build` is as the step in `module` found it, `key` is its own, and `folder` its entry."""
    code, tools = [cache.code_digest(module)], list[object]()
    given: list[object] = [*map(reads.content, build.modules), key]
    if name in ("link", "optimise", "codegen"):
        llvm = optimiser.chosen(build.settings) if name == "optimise" else build.backend
        tools = [llvm.identity]
    if name == "link" and (join := build.language.join):
        code, tools = [*code, cache.code_digest(join.__module__)], []
    elif name == "roots":
        tools = [key]
    elif name == "internalize" and build.policy:
        tools = [user_code.content(build.policy), entries.contents_read(folder)]
    elif name == "pass" and (own := build.user_pass):
        tools = [user_code.content(own), entries.contents_read(folder)]
        tools += [build.backend.identity] if own.plugin else []
        given.pop()  # it has the pass's place
    elif module == executable.__name__:
        tools = [reads.state(reads.compiler("cc"))]
        given = [*map(reads.content, build.code), key]
    return _origin(code, tools, axes.reaching(name, build.settings), given)


def _origin(*parts: object) -> Origin:
    return Origin(*map(cache.digest, parts))
