"""`lto: none`: compiles each file by itself, and caches it by itself.

Clang does all that it can, in one command, so the object is that of `clang -c`. A user's pass gets
the file's IR between two such commands. `opt` and `llc` only do what that clang cannot.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from passlab.compiler.cc import traced
from passlab.compiler.facts import Facts, entry
from passlab.compiler.frontends.c import clang
from passlab.compiler.frontends.c.clang import NO_PASSES
from passlab.compiler.frontends.protocol import check_assembly
from passlab.compiler.linker import objects
from passlab.compiler.llvm import commentary, inputs, optimiser, tools, user_code
from passlab.compiler.llvm.tools import Task, shown
from passlab.compiler.stages import mains
from passlab.compiler.stages.compilation import COMMENTARY, OPTIMISED, Compilation
from passlab.model import axes
from passlab.support import activity, cache
from passlab.support.cache import reads

STAGE = "objects"

_OBJECT = "file.o"
# A section for each function lets the linker order them, and drop what nothing uses.
_GENERATE = ("-ffunction-sections", "-fdata-sections", "-fstack-usage", "-c")
_FRAME = re.compile(r"([^:\n]*)\t(\d+)\t\S+$", re.MULTILINE)
_DEBUG = re.compile(r"-g(?:[1-3]|gdb\d?|dwarf.*|line-tables-only|mlt|full|lldb)?")
_LLC_LEVELS, _LLC_SECTIONS = ("O0", "O1", "O3"), ("-function-sections", "-data-sections")


def tools_of(build: Compilation) -> object:
    """All that works on each file but its own command, wherever that lies."""
    request, own = build.request, build.user_pass
    is_alone = optimiser.is_clangs(request.settings) and not own
    return [clang.identity(build.backend), is_alone or build.backend.identity]


def translate(build: Compilation) -> None:
    request, own = build.request, build.user_pass
    in_clang = optimiser.is_clangs(request.settings) and request.pass_limits is None
    units = clang.units(request, request.sources)
    has_own = any(_DEBUG.fullmatch(word) for unit in units for word in unit.command)
    marks = commentary.CLANG_MARKS * (request.marked and not has_own)
    shared = [
        [tools_of(build), str(request.home), cache.code_digest(__name__)],
        [axes.reaching(stage, request.settings) for stage in ("optimise", "pass")],
        [
            request.marked,
            marks,
            request.instrumented,
            request.profile and reads.content(request.profile),
        ],
        [in_clang or optimiser.identity(request), own and user_code.identity(own)],
    ]
    passes = optimiser.flags_for_clang(request) if in_clang else None

    def one(unit: clang.Unit) -> tuple[Path, Facts]:
        task, name = Task(STAGE, shown(unit.source)), request.relative(unit.source)
        key = [shared, unit.command, name, reads.content(unit.source), request.pass_limit(name)]
        file = _File(build, replace(unit, command=[*unit.command, *marks]), task, passes)
        folder, facts = entry(task, request.settings, key, file.make)
        return folder / _OBJECT, facts

    made = activity.each(STAGE, one, units, lambda unit: unit.cost)
    total = Facts(linking=[*dict.fromkeys(word for unit in units for word in unit.linking)])
    total.marks = bool(marks)
    for source, (file, facts) in zip(request.sources, made, strict=True):
        place = {"file": request.name_of(source)}
        build.objects[file] = {name: row | place for name, row in facts.functions.items()}
        for metric, value in facts.metrics.items():
            total.metrics[metric] = round(total.metrics.get(metric, 0) + value, 6)
        for name, value in facts.passes.items():
            total.passes[name] = round(total.passes.get(name, 0) + value, 6)
    build.facts[STAGE] = total
    pairs = zip(request.sources, build.objects, strict=True)
    mains.check(request, [source for source, file in pairs if objects.has_main(file)])


@dataclass(frozen=True)
class _File:
    """`passes` are the further flags of clang's optimiser, or None if that is not the one."""

    build: Compilation
    unit: clang.Unit
    task: Task
    passes: list[str] | None

    def make(self, out: Path) -> Facts:
        facts, own, file = Facts(), self.build.user_pass, out / _OBJECT
        if self.passes is not None and not own:
            talk = commentary.CLANG_FLAGS * self.build.request.marked
            log = self._from_source(facts, file, *self.passes, *_GENERATE, *talk)
            module = commentary.printed_module(log)
            _keep(facts, out, module, log.replace(module, ""))
            frames = _frames(file)
        else:
            frames = self._in_steps(facts, file)
        facts.functions = {name: {"stack_bytes": size} for name, size in frames.items()}
        return facts

    def _in_steps(self, facts: Facts, file: Path) -> dict[str, int]:
        own, scratch = self.build.user_pass, file.with_suffix(".ll")
        when = own and own.when
        optimised = self.passes is not None and when == "after"
        first = (self.passes or []) if optimised else NO_PASSES
        # Bitcode keeps the order of each value's uses, by which passes break ties.
        self._from_source(facts, scratch, *first, "-emit-llvm", "-S" if own else "-c")
        module = _kept(scratch)
        if when == "before":
            module = self._pass(facts, module, scratch)
        if self.passes is None:
            request = self.build.request
            name = request.relative(self.unit.source)
            log = optimiser.run(request, module, scratch, self.task, name).log
            _keep(facts, file.parent, scratch.read_text(encoding="utf-8"), log)
            module, optimised = _kept(scratch), True
        if when == "after":
            module = self._pass(facts, module, scratch)
        check_assembly(module.read_text(encoding="utf-8"), self.task)
        if not self.build.backend.is_in_clang:
            level = self.build.settings["opt"]
            options = (f"-{level if level in _LLC_LEVELS else 'O2'}", *_LLC_SECTIONS)
            llvm = self.build.backend.install
            return llvm.codegen(module, file, self.task, *options, pic=self.unit.pic)[1]
        rest = NO_PASSES if optimised else self.passes or []
        command = [*self.unit.command, "-Qunused-arguments", *rest, *_GENERATE, "-xir", module]
        tools.run("clang", [*command, "-o", file], self.task, [file], cwd=self.build.request.home)
        return _frames(file)

    def _from_source(self, facts: Facts, output: Path, *flags: str) -> str:
        """Gives what clang printed."""
        request = self.build.request
        command, name = [*self.unit.command, *flags], request.relative(self.unit.source)
        trace = traced.compile(command, name, output, self.task, request.home)
        facts.reads += trace.reads()
        return trace.log

    def _pass(self, facts: Facts, module: Path, scratch: Path) -> Path:
        """Gives the verified output of the user's pass."""
        own, backend, name = self.build.user_pass, self.build.backend, self.build.settings["pass"]
        assert own
        task = Task("pass", f"{name}, on {self.task.subject}")
        usage, read = user_code.run_pass(own, module, scratch, backend, task)
        facts.metrics["pass_s"], facts.reads = usage.cpu_s, facts.reads + read
        task = Task("pass", f"the output of {task.subject}")
        return inputs.stash(inputs.reprinted(_kept(scratch), scratch, backend, task), scratch.name)


def _keep(facts: Facts, out: Path, module: str, log: str) -> None:
    facts.passes = commentary.pass_times(log)
    if module:
        (out / OPTIMISED).write_text(module, encoding="utf-8")
        (out / COMMENTARY).write_text(log, encoding="utf-8")


def _kept(scratch: Path) -> Path:
    """Moves it to where a failure's command will still find it."""
    lasting = inputs.stash(scratch.read_bytes(), scratch.name)
    scratch.unlink()
    return lasting


def _frames(file: Path) -> dict[str, int]:
    report = file.with_suffix(".su")  # a file without functions has none
    text = report.read_text(encoding="utf-8", errors="replace") if report.exists() else ""
    return {name: int(size) for name, size in _FRAME.findall(text)}
