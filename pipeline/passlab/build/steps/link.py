"""Makes one module of a program's modules."""

from pathlib import Path

from passlab.build.job import IR, Facts, Job
from passlab.build.language import in_dialect
from passlab.llvm import inputs
from passlab.llvm.calls import check_calls
from passlab.llvm.needed import needed_symbols


def key(job: Job) -> object:
    return [job.backend.identity, job.language, sorted(job.libraries.undefined())]


def run(job: Job, out: Path) -> Facts:
    if job.language == "ocaml":
        from passlab.ocaml.emit import linking

        units = [module.read_text(encoding="utf-8") for module in job.modules]
        (out / IR).write_text(linking.link(units), encoding="utf-8")
        return {"dialect": True, "runtime": True}
    task = job.task("link")
    job.backend.link(_pinned(job), out / IR, task)
    text = (out / IR).read_text(encoding="utf-8")
    check_calls(inputs.parse(text, task), str(task))
    dialect = job.language == "ir" and in_dialect(text)
    return {"dialect": dialect, "runtime": dialect or "@passlab_" in text}


def _pinned(job: Job) -> list[Path]:
    """The modules, with each `linkonce` definition that is wanted outside its module made `weak`.

    Unlike the system's linker, LLVM's drops one unless an earlier module has asked for it.
    """
    texts = {file: file.read_text(encoding="utf-8") for file in job.modules}
    if not any("linkonce" in text for text in texts.values()):
        return job.modules
    modules = {file: inputs.parse(text, job.task("link")) for file, text in texts.items()}
    wanted = job.libraries.undefined()
    for file, module in modules.items():
        wanted |= needed_symbols(module, texts[file])
        wanted.update(name for name, symbol in module.symbols.items() if symbol.is_declaration)
    for module in modules.values():
        for symbol in map(module.symbols.__getitem__, module.symbols.keys() & wanted):
            if (old := symbol.linkage).startswith("linkonce"):
                symbol.replace_keywords(frozenset({old}), old.replace("linkonce", "weak"))
    return [inputs.stash(str(modules[file]), file.name) for file in job.modules]
