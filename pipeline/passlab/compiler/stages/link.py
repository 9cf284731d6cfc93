"""Makes one module of a program's modules."""

import re
from pathlib import Path

from passlab.compiler import ir
from passlab.compiler.facts import Facts
from passlab.compiler.frontends.ir import in_dialect
from passlab.compiler.llvm import inputs, joining
from passlab.compiler.llvm.calls import check_calls, hide_callees
from passlab.compiler.llvm.needed import needed_symbols
from passlab.compiler.llvm.tools import shown
from passlab.compiler.stages.compilation import IR, Compilation
from passlab.model import axes
from passlab.support import cache

_STEM = re.compile(r"(?:\.\d+)+$")  # what linking may add to the name of a local function


def key(build: Compilation) -> object:
    language, libraries = build.language, build.libraries
    own = [language.features, language.join and cache.code_digest(language.join.__module__)]
    loose = [language.loose_calls for language in build.written_in]
    outside = [sorted(libraries.undefined()), *map(libraries.values, ("wrap", "defsym"))]
    return [build.backend.identity, own, loose, outside]


def run(build: Compilation, out: Path) -> Facts:
    if join := build.language.join:
        text = join([module.read_text(encoding="utf-8") for module in build.modules])
        (out / IR).write_text(text, encoding="utf-8")
    else:
        text = _link_with_llvm(build, out / IR)
    dialect = axes.DIALECT in build.language.features and in_dialect(text)
    return Facts(dialect=dialect, runtime=dialect or "@passlab_" in text)


def _link_with_llvm(build: Compilation, output: Path) -> str:
    task = build.task("link")
    build.backend.link(_pinned(build, _prepared(build)), output, task)
    text = output.read_text(encoding="utf-8")
    module, strict = inputs.parse(text, task), _strictly_called(build)
    if strict is not None and hide_callees(module, lambda f: _STEM.sub("", f.name) not in strict):
        output.write_text(str(module), encoding="utf-8")
    check_calls(module, str(task))
    return text


def _parsed(build: Compilation, file: Path) -> ir.Module:
    return inputs.parse(file.read_text(encoding="utf-8"), build.task("link"))


def _strictly_called(build: Compilation) -> set[str] | None:
    """The functions in languages without loose calls; None if no source's has any."""
    pairs = zip(build.written_in, build.modules, strict=True)
    modules = [module for language, module in pairs if not language.loose_calls]
    if modules == build.modules:
        return None
    return {_STEM.sub("", f.name) for file in modules for f in _parsed(build, file).definitions}


def _prepared(build: Compilation) -> list[Path]:
    if len(build.modules) == 1:
        return build.modules
    pairs = zip(build.request.sources, build.modules, strict=True)
    files = [joining.File(shown(source), _parsed(build, module)) for source, module in pairs]
    before = [str(file.module) for file in files]
    joining.prepare(files, build.libraries.values("wrap"), build.libraries.values("defsym"))
    return [
        path if (text := str(file.module)) == old else inputs.stash(text, path.name)
        for path, file, old in zip(build.modules, files, before, strict=True)
    ]


def _pinned(build: Compilation, files: list[Path]) -> list[Path]:
    """The modules, with each `linkonce` definition that is wanted outside its module made `weak`.

    Unlike the system's linker, LLVM's drops one unless an earlier module has asked for it.
    """
    texts = {file: file.read_text(encoding="utf-8") for file in files}
    if not any("linkonce" in text for text in texts.values()):
        return files
    modules = {file: inputs.parse(text, build.task("link")) for file, text in texts.items()}
    wanted = build.libraries.undefined()
    for file, module in modules.items():
        wanted |= needed_symbols(module, texts[file])
        wanted.update(name for name, symbol in module.symbols.items() if symbol.is_declaration)
    for module in modules.values():
        for symbol in map(module.symbols.__getitem__, module.symbols.keys() & wanted):
            if (old := symbol.linkage).startswith("linkonce"):
                symbol.replace_keywords(frozenset({old}), old.replace("linkonce", "weak"))
    return [inputs.stash(str(modules[file]), file.name) for file in files]
