"""Makes one module of a program's modules."""

import re
from pathlib import Path

from passlab.compiler import ir
from passlab.compiler.frontends.languages import in_dialect, is_c
from passlab.compiler.llvm import inputs, joining
from passlab.compiler.llvm.calls import check_calls, hide_callees
from passlab.compiler.llvm.needed import needed_symbols
from passlab.compiler.stages.compilation import IR, Facts, Job, shown

_STEM = re.compile(r"(?:\.\d+)+$")  # what linking may add to the name of a local function


def key(job: Job) -> object:
    kinds = list(map(is_c, job.request.sources))
    outside = [sorted(job.libraries.undefined()), *map(job.libraries.values, ("wrap", "defsym"))]
    return [job.backend.identity, job.language, kinds, outside]


def run(job: Job, out: Path) -> Facts:
    if job.language == "ocaml":
        from passlab.compiler.frontends.ocaml.emit import linking

        units = [module.read_text(encoding="utf-8") for module in job.modules]
        (out / IR).write_text(linking.link(units), encoding="utf-8")
        return {"dialect": True, "runtime": True}
    task = job.task("link")
    job.backend.link(_pinned(job, _prepared(job)), out / IR, task)
    text = (out / IR).read_text(encoding="utf-8")
    module, of_ir = inputs.parse(text, task), _defined_in_ir(job)
    if of_ir is not None and hide_callees(module, lambda f: _STEM.sub("", f.name) not in of_ir):
        (out / IR).write_text(str(module), encoding="utf-8")
    check_calls(module, str(task))
    dialect = job.language == "ir" and in_dialect(text)
    return {"dialect": dialect, "runtime": dialect or "@passlab_" in text}


def _parsed(job: Job, file: Path) -> ir.Module:
    return inputs.parse(file.read_text(encoding="utf-8"), job.task("link"))


def _defined_in_ir(job: Job) -> set[str] | None:
    """The functions of the sources that are not C; None if no source is C."""
    pairs = zip(job.request.sources, job.modules, strict=True)
    modules = [module for source, module in pairs if not is_c(source)]
    if modules == job.modules:
        return None
    return {_STEM.sub("", f.name) for file in modules for f in _parsed(job, file).definitions}


def _prepared(job: Job) -> list[Path]:
    if len(job.modules) == 1:
        return job.modules
    pairs = zip(job.request.sources, job.modules, strict=True)
    files = [joining.File(shown(source), _parsed(job, module)) for source, module in pairs]
    before = [str(file.module) for file in files]
    joining.prepare(files, job.libraries.values("wrap"), job.libraries.values("defsym"))
    return [
        path if (text := str(file.module)) == old else inputs.stash(text, path.name)
        for path, file, old in zip(job.modules, files, before, strict=True)
    ]


def _pinned(job: Job, files: list[Path]) -> list[Path]:
    """The modules, with each `linkonce` definition that is wanted outside its module made `weak`.

    Unlike the system's linker, LLVM's drops one unless an earlier module has asked for it.
    """
    texts = {file: file.read_text(encoding="utf-8") for file in files}
    if not any("linkonce" in text for text in texts.values()):
        return files
    modules = {file: inputs.parse(text, job.task("link")) for file, text in texts.items()}
    wanted = job.libraries.undefined()
    for file, module in modules.items():
        wanted |= needed_symbols(module, texts[file])
        wanted.update(name for name, symbol in module.symbols.items() if symbol.is_declaration)
    for module in modules.values():
        for symbol in map(module.symbols.__getitem__, module.symbols.keys() & wanted):
            if (old := symbol.linkage).startswith("linkonce"):
                symbol.replace_keywords(frozenset({old}), old.replace("linkonce", "weak"))
    return [inputs.stash(str(modules[file]), file.name) for file in files]
