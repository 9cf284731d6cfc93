"""How one executable is made, and the words of a program's own `build` and `run` commands."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from passlab.compiler.frontends.ocaml import dune
from passlab.experiment.corpus import DEFAULT_SIZE, Program
from passlab.model import axes
from passlab.model.axes import Settings
from passlab.model.cells import EXECUTABLE
from passlab.model.request import BuildRequest
from passlab.model.schema import TRAINING_SIZE
from passlab.support import toolchains


class Recipe(BaseModel, frozen=True):
    """`settings` are those that differ from the defaults, or all of a program's own axes.
    `trained_on` is the size whose run gives the profile, under `pgo: on`. `toolchain` is the
    install whose ocamlopt builds it."""

    program: Program
    builder: Literal["passlab", "ordinary", "ocamlopt", "command"]
    settings: Settings = {}
    request: BuildRequest | None = None
    home: Path = Path()  # the project's folder
    trained_on: str = ""
    toolchain: str = "ocaml"

    @property
    def label(self) -> str:
        """What tells this recipe from the program's others."""
        peer = {"ordinary": "clang", "ocamlopt": "ocamlopt"}.get(self.builder)
        peer = peer if self.toolchain == "ocaml" else self.toolchain
        settings = ",".join(f"{axis}={value}" for axis, value in self.settings.items())
        size = "" if self._usual_training else f"trained on {self.trained_on}"
        return " ".join(filter(None, [peer, settings, size])) or "default"

    @property
    def _usual_training(self) -> bool:
        return self.trained_on in ("", DEFAULT_SIZE, TRAINING_SIZE)

    @property
    def flags(self) -> tuple[str, ...]:
        """Those for the front end. A program's own axis of that name is for its commands."""
        further = None if self.builder == "command" else self.settings.get("flags")
        return (*self.program.flags, *axes.words(further or axes.NONE))

    @property
    def name(self) -> str:
        return f"{self.program.name} ({self.label})"

    @property
    def environment(self) -> dict[str, str]:
        own = self.settings if self.builder == "command" else {}
        return self.program.bench.env | {f"PASSLAB_AXIS_{a.upper()}": v for a, v in own.items()}

    def expand(self, command: str | None, quote: Callable[[str], str] = shlex.quote) -> str:
        """A `build` or `run` command with `{folder}` and each `{axis}` as one shell word."""
        words = {"folder": str(self.program.folder)} | self.settings

        def word(match: re.Match[str]) -> str:
            return quote(words[match[1]]) if match[1] in words else match[0]

        return re.sub(r"(?<!\$)\{(\w+)\}", word, (command or "").strip())

    def build_argv(self) -> list[str]:
        """What runs the program's own `build` command."""
        return ["sh", "-ec", self.expand(self.program.bench.build)]

    def build_command(self) -> str:
        """A shell command that builds it again, as ./program unless it has its own command."""
        program, folder = self.program, _from_here(self.program.folder)
        if self.builder == "command":
            return self.expand(program.bench.build)
        if self.builder == "ocamlopt":
            return self._ocamlopt_command()
        chosen = self.settings | ({"lto": axes.NONE} if self.builder == "ordinary" else {})
        settings = [word for item in chosen.items() for word in ("--set", "=".join(item))]
        settings += [] if self._usual_training else ["--train", self.trained_on]
        return shlex.join(["passlab", "build", folder, "-o", EXECUTABLE, *settings])

    def _ocamlopt_command(self) -> str:
        program, own = self.program, os.environ.get(toolchains.variable(self.toolchain))
        flags = ["-O3"] * (self.toolchain != "ocaml") + [*self.flags]
        start = f'PATH={shlex.quote(f"{own}/bin")}:"$PATH" ' if own else ""
        if project := dune.project_of(program.sources):
            start += f"OCAMLPARAM={shlex.quote(dune.parameters(flags))} " if flags else ""
            root = shlex.join(["--profile", "release", "--root", _from_here(project)])
            named = program.bench.executable
            target = shlex.quote(f"{named.removesuffix('.exe')}.exe") if named else "@default"
            copy = f" && cp _build/default/{target} {EXECUTABLE}" if named else ""
            return f'{start}dune build {root} --build-dir "$PWD/_build" {target}{copy}'
        start += shlex.join(["ocamlopt", *flags, "-I", _from_here(program.folder)])
        stubs = [_from_here(Path(word)) for word in program.libraries if word.endswith(".c")]
        sources = shlex.join(map(_from_here, program.sources))
        return f"{start} $(ocamldep -sort {sources}) {shlex.join([*stubs, '-o', EXECUTABLE])}"

    def run_command(self, size: str, environment: Mapping[str, str]) -> str:
        """A shell command that runs what `build_command` builds."""
        workload = self.program.workload(size)
        settings = [f"{name}={shlex.quote(value)}" for name, value in environment.items()]
        program = self.expand(self.program.bench.run or f"./{EXECUTABLE}")
        stdin = ["<", shlex.quote(str(workload.stdin))] if workload.stdin else []
        return " ".join([*settings, program, *map(shlex.quote, workload.args), *stdin])


def _from_here(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
