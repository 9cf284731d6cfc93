"""From a config to what will be built and run: a cell for each experiment, program and variant.

Planning runs no tool and writes nothing, and refuses all that it can tell will not work. An axis
that cannot affect a program is not varied for it.
"""

import fnmatch
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from passlab.compiler.stages import pipeline
from passlab.experiment import corpus
from passlab.experiment.config import Config, Experiment, Project
from passlab.experiment.corpus import Program
from passlab.experiment.peers import ordinary_c
from passlab.experiment.variants import Variant, variants_of
from passlab.model import axes, schema
from passlab.model.axes import Settings
from passlab.model.request import BuildRequest
from passlab.support.errors import PasslabError, suggest
from passlab.support.yamlfile import Document, Where

CORPORA_DIR = "bench"


class Recipe(BaseModel, frozen=True):
    """How to make one executable. `settings` are those that differ from the defaults."""

    program: Program
    builder: Literal["passlab", "ordinary", "ocamlopt", "command"]
    settings: Settings = {}
    request: BuildRequest | None = None


@dataclass(frozen=True)
class Cell:
    """One variant of one program in one experiment. `settings` are its axis columns."""

    experiment: str
    variant: str
    settings: Settings
    size: str
    recipe: Recipe

    @property
    def program(self) -> Program:
        return self.recipe.program

    @property
    def oracle(self) -> Recipe | None:
        """The build whose output and files stand in for an expected output that is missing."""
        return None if self.program.workload(self.size).expected.is_file() else _oracle(self.recipe)

    @property
    def heap(self) -> str:
        applies = self.recipe.request and "heap" in _defaults(self.program)
        return self.settings["heap"] if applies else axes.AXES["heap"].default


@dataclass(frozen=True)
class Plan:
    """Within an experiment, the first cell of each program is its baseline."""

    project: Project
    variants: dict[str, list[Variant]]
    cells: list[Cell]


def make_plan(project: Project) -> Plan:
    project.use_toolchains()
    library = _Library(project)
    variants: dict[str, list[Variant]] = {}
    cells: list[Cell] = []
    for name, experiment in project.config.experiments.items():
        programs = library.programs_of(name)
        ours = variants_of(project, name, programs)
        chosen = _selected(project, experiment, programs)
        cells += (cell for program in chosen for cell in _cells(project, name, program, ours))
        narrowed = project.config.programs or project.config.tags
        if not narrowed:
            _check_tags(project, ("experiments", name, "tags"), experiment.tags, programs)
        if chosen or (experiment.peer == "julia" and not narrowed):
            variants[name] = ours
        elif not narrowed:
            raise project.document.error(("experiments", name), f"{name} has no program to run")
    library.check_patterns(project.config.programs, project.config.tags)
    if not variants:
        raise PasslabError("no program of these experiments has both such a name and such a tag")
    return Plan(project, variants, cells)


class _Library:
    """The programs of the corpora that the experiments name, each read once."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._programs: dict[str, Program] = {}
        self._load = functools.cache(self._load_corpus)

    def programs_of(self, name: str) -> list[Program]:
        experiment = self._project.config.experiments[name]
        try:
            folders = dict.fromkeys(self._folder(given) for given in experiment.corpus)
        except PasslabError as error:
            where = ("experiments", name, "corpus")
            raise self._project.document.error(where, str(error)) from None
        programs = [program for folder in folders for program in self._load(folder)]
        for pattern in experiment.programs:
            if problem := _unmatched(pattern, programs):
                raise self._project.document.error(("experiments", name, "programs"), problem)
        if experiment.peer == "ocamlopt":
            programs = [program for program in programs if program.language == "ocaml"]
        return [program for program in programs if _named(program, experiment.programs)]

    def check_patterns(self, patterns: Sequence[str], tags: Sequence[str]) -> None:
        programs = list(self._programs.values())
        for pattern in patterns:
            if problem := _unmatched(pattern, programs):
                raise self._project.document.error(("programs",), problem)
        _check_tags(self._project, ("tags",), tags, programs)

    def _folder(self, name: str) -> Path:
        home = self._project.path(CORPORA_DIR)
        for folder in (home / name, self._project.path(name)):
            if folder.is_dir():
                return folder.resolve()
        hint = suggest(name, sorted(path.name for path in home.glob("*") if path.is_dir()))
        raise PasslabError(f"the corpus {name!r} is no folder here or in {CORPORA_DIR}/: {hint}")

    def _load_corpus(self, folder: Path) -> list[Program]:
        programs = []
        for program in corpus.load_corpus(folder):
            name, parent = program.name, folder
            while name in self._programs or name == schema.GEOMEAN:
                name, parent = f"{parent.name}-{name}", parent.parent
            self._programs[name] = program.model_copy(update={"name": name})
            programs.append(self._programs[name])
        if not programs:
            raise PasslabError(f"{folder} holds no program; each program is a folder inside it")
        return programs


def _check_tags(
    project: Project, where: Where, tags: Sequence[str], programs: Sequence[Program]
) -> None:
    known = sorted({tag for program in programs for tag in program.bench.tags})
    for tag in tags:
        if tag not in known:
            message = f"no program has the tag {tag!r}: {suggest(tag, known)}"
            raise project.document.error(where, message)


def _named(program: Program, patterns: Sequence[str]) -> bool:
    names = (program.name, program.folder.name, "/".join(program.folder.parts[-2:]))
    return not patterns or any(p in names or fnmatch.filter(names, p) for p in patterns)


def _unmatched(pattern: str, programs: Sequence[Program]) -> str | None:
    if any(_named(program, [pattern]) for program in programs):
        return None
    return f"no program matches {pattern!r}: {suggest(pattern, [p.name for p in programs])}"


def _selected(project: Project, experiment: Experiment, programs: list[Program]) -> list[Program]:
    """A choice of programs or tags for the whole run takes the place of the experiment's tags."""
    config = project.config
    tags = set(config.tags if config.programs or config.tags else experiment.tags)
    return [
        program
        for program in programs
        if _named(program, config.programs) and (not tags or tags & set(program.bench.tags))
    ]


def _cells(
    project: Project, name: str, program: Program, variants: Sequence[Variant]
) -> Iterator[Cell]:
    size = project.config.experiments[name].size
    program.workload(size)
    if not project.config.static:
        program.check_expected(size)
    defaults = _defaults(program)
    seen = set()
    for variant in variants:
        if variant.given is None:
            yield Cell(name, variant.name, {}, size, reference_recipe(program))
            continue
        effective = defaults | {a: value for a, value in variant.given.items() if a in defaults}
        if (key := tuple(effective.values())) in seen:
            continue
        seen.add(key)
        try:
            recipe = _recipe(project, program, effective)
        except PasslabError as error:
            message = f"{program.name} cannot be built as {variant.name}: {error}"
            raise project.document.error(("experiments", name), message) from None
        shown = effective if program.language == "external" else axes.resolve() | variant.given
        yield Cell(name, variant.name, shown, size, recipe)


def _defaults(program: Program) -> Settings:
    """The axes that can affect the program, each with its default."""
    if program.language == "external":
        return {axis: values[0] for axis, values in program.bench.axes.items()}
    applicable = pipeline.applicable_axes(program.sources, program.bench.runtime)
    return {axis: value for axis, value in axes.resolve().items() if axis in applicable}


def reference_recipe(program: Program) -> Recipe:
    """The build whose output is taken to be right: another compiler's, or else the default one."""
    if program.language == "ocaml":
        return Recipe(program=program, builder="ocamlopt")
    project = Project(program.folder, Config(), Document(program.folder))
    default = _recipe(project, program, _defaults(program))
    return _oracle(default) or default


def _oracle(recipe: Recipe) -> Recipe | None:
    program = recipe.program
    if program.language == "ocaml":
        return Recipe(program=program, builder="ocamlopt")
    if program.language != "c" or not recipe.request:
        return None
    request = ordinary_c.simplified(recipe.request)
    settings = {
        a: v for a, v in recipe.settings.items() if request.settings[a] != axes.AXES[a].default
    }
    return Recipe(program=program, builder="ordinary", settings=settings, request=request)


def _recipe(project: Project, program: Program, effective: Settings) -> Recipe:
    if program.language == "external":
        for axis, value in effective.items():
            if value not in program.bench.axes[axis]:
                raise PasslabError(f"its {corpus.BENCH_FILE} has no value {value!r} of {axis}")
        return Recipe(program=program, builder="command", settings=effective)
    settings = axes.resolve({a: v for a, v in effective.items() if axes.AXES[a].stage != "run"})
    changed = {axis: value for axis, value in settings.items() if value != axes.AXES[axis].default}
    if "/" in settings["llvm"]:
        settings["llvm"] = str(project.path(settings["llvm"]))
    config = project.config
    request = BuildRequest(
        sources=program.sources,
        settings=settings,
        flags=program.bench.flags,
        libraries=program.libraries,
        folder=program.folder,
        runtime=program.bench.runtime,
        policies={n: p for n, p in config.policies.items() if n == settings["internalize"]},
        passes={n: p for n, p in config.passes.items() if n == settings["pass"]},
    )
    pipeline.check_request(request)
    return Recipe(program=program, builder="passlab", settings=changed, request=request)
