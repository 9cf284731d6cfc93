"""Which programs an experiment has: its corpora, narrowed by names and tags."""

import fnmatch
import functools
from collections.abc import Sequence
from pathlib import Path

from passlab.experiment import corpus
from passlab.experiment.config import Experiment, Project
from passlab.experiment.corpus import Entry, Program
from passlab.model import schema
from passlab.support.errors import PasslabError, suggest
from passlab.support.yamlfile import Where

CORPORA_DIR = "bench"


class Library:
    """The programs of the corpora that the experiments name, each read once."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._programs: dict[str, Entry] = {}
        self._load = functools.cache(self._load_corpus)

    def loaded(self, entry: Entry) -> Program:
        self._programs[entry.name] = program = self._programs[entry.name].loaded()
        return program

    def programs_of(self, name: str) -> list[Entry]:
        experiment = self._project.config.experiments[name]
        try:
            folders = dict.fromkeys(self._folder(given) for given in experiment.corpus)
        except PasslabError as error:
            where = ("experiments", name, "corpus")
            raise self._project.document.error(where, str(error)) from None
        programs = [self._programs[one] for folder in folders for one in self._load(folder)]
        for pattern in experiment.programs:
            if problem := _unmatched(pattern, programs):
                raise self._project.document.error(("experiments", name, "programs"), problem)
        programs = [program for program in programs if _named(program, experiment.programs)]
        if experiment.peer == "ocamlopt":
            return [one for one in map(self.loaded, programs) if one.reference == "ocamlopt"]
        return programs

    def check_patterns(self, patterns: Sequence[str], tags: Sequence[str]) -> None:
        programs = list(self._programs.values())
        for pattern in patterns:
            if problem := _unmatched(pattern, programs):
                raise self._project.document.error(("programs",), problem)
        check_tags(self._project, ("tags",), tags, programs)

    def _folder(self, name: str) -> Path:
        home = self._project.path(CORPORA_DIR)
        for folder in (home / name, self._project.path(name)):
            if folder.is_dir():
                return folder.resolve()
        hint = suggest(name, sorted(path.name for path in home.glob("*") if path.is_dir()))
        raise PasslabError(f"the corpus {name!r} is no folder here or in {CORPORA_DIR}/: {hint}")

    def _load_corpus(self, folder: Path) -> list[str]:
        programs = []
        for program in corpus.list_corpus(folder):
            name, parent = program.name, folder
            while name in self._programs or name == schema.GEOMEAN:
                name, parent = f"{parent.name}-{name}", parent.parent
            self._programs[name] = program.model_copy(update={"name": name})
            programs.append(name)
        if not programs:
            raise PasslabError(f"{folder} holds no program; each program is a folder inside it")
        return programs


def check_tags(
    project: Project, where: Where, tags: Sequence[str], programs: Sequence[Entry]
) -> None:
    known = sorted({tag for program in programs for tag in program.bench.tags})
    for tag in tags:
        if tag not in known:
            message = f"no program has the tag {tag!r}: {suggest(tag, known)}"
            raise project.document.error(where, message)


def _named(program: Entry, patterns: Sequence[str]) -> bool:
    names = (program.name, program.folder.name, "/".join(program.folder.parts[-2:]))
    return not patterns or any(p in names or fnmatch.filter(names, p) for p in patterns)


def _unmatched(pattern: str, programs: Sequence[Entry]) -> str | None:
    if any(_named(program, [pattern]) for program in programs):
        return None
    return f"no program matches {pattern!r}: {suggest(pattern, [p.name for p in programs])}"


def selected(project: Project, experiment: Experiment, programs: list[Entry]) -> list[Entry]:
    """A choice of programs or tags for the whole run takes the place of the experiment's tags."""
    config = project.config
    tags = set(config.tags if config.programs or config.tags else experiment.tags)
    return [
        program
        for program in programs
        if _named(program, config.programs) and (not tags or tags & set(program.bench.tags))
    ]
