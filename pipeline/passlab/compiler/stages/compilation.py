"""A build under way, as its stages see it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from passlab.compiler.facts import Facts, FunctionRow
from passlab.compiler.frontends.protocol import Language
from passlab.compiler.linker.link_line import LinkLine
from passlab.compiler.llvm.backend import Backend, select
from passlab.compiler.llvm.tools import Task, shown
from passlab.model.axes import Settings
from passlab.model.rebuilds import Origin
from passlab.model.request import BuildRequest, Policy, UserPass

IR = "module.ll"
OBJECT = "program.o"
OPTIMISED, COMMENTARY = "optimised.ll", "commentary.txt"


@dataclass
class Compilation:
    """`modules` are what the next stage reads, and `written_in` has the language of each one that
    the front ends made. `folders`, `facts` and `origins` are by the stage's name. Under
    `lto: none` there are `objects` in place of modules, each with its functions."""

    request: BuildRequest
    language: Language
    modules: list[Path] = field(default_factory=list)
    written_in: list[Language] = field(default_factory=list)
    folders: dict[str, Path] = field(default_factory=dict)
    facts: dict[str, Facts] = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)
    libraries: LinkLine = field(default_factory=LinkLine)
    runtime: LinkLine = field(default_factory=LinkLine)
    objects: dict[Path, dict[str, FunctionRow]] = field(default_factory=dict)

    @cached_property
    def settings(self) -> Settings:
        return self.request.stage_settings

    @cached_property
    def backend(self) -> Backend:
        return select(self.settings)

    @property
    def current(self) -> Path:
        """The one module, once they are linked."""
        return self.modules[0]

    @property
    def code(self) -> list[Path]:
        """The program's own objects, once they are made."""
        return list(self.objects) or [self.folders["codegen"] / OBJECT]

    @property
    def policy(self) -> Policy | None:
        """The policy in force; None if nothing is internalized."""
        name = self.settings["internalize"]
        return None if name == "none" else self.request.policies.get(name, Policy())

    @property
    def user_pass(self) -> UserPass | None:
        name = self.settings["pass"]
        return None if name == "none" else self.request.passes[name]

    def task(self, stage: str) -> Task:
        return Task(stage, shown(*self.request.sources))

    def text(self) -> str:
        return self.current.read_text(encoding="utf-8")

    def text_name(self, stage: str) -> str:
        """What an error calls the text: its line numbers are those of the stage's input file."""
        return f"{self.task(stage)}: {self.current}"
