"""The tools, files and folders that a recipe names, in its settings or its own commands."""

import itertools
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from passlab.experiment.config import Project
from passlab.experiment.recipe import Recipe
from passlab.model import contents
from passlab.support import cache
from passlab.support.cache import reads

# A build command inherits these, and they choose its tools and where those search.
_BUILD_VARIABLES = (
    *("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS", "CPATH"),
    *("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH", "LD_RUN_PATH"),
    *("PKG_CONFIG_PATH", "PYTHONPATH", "OCAMLPATH", "OCAMLLIB", "OCAMLPARAM"),
)


def words_of(recipe: Recipe, command: str | None) -> list[str]:
    """The words of a command and of the values that it is given, but for those it redirects to."""
    found = list(recipe.environment.values())
    for line in [recipe.expand(command), *found]:
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            found += lexer
        except ValueError:
            found += line.split()  # the shell will say what is wrong with it
    written = {word for before, word in itertools.pairwise(found) if before in (">", ">>")}
    return [word for word in dict.fromkeys(found) if word not in written]


def tools(recipe: Recipe) -> Iterator[reads.Read]:
    """What the shell finds for the commands' words. It reports nothing, so `tools` has the rest."""
    yield reads.variable("PATH")
    bench = recipe.program.bench
    for word in words_of(recipe, bench.build) + words_of(recipe, bench.run):
        if re.fullmatch(r"\w[\w.+-]*", word):
            yield reads.command(word)
    if bench.build:
        yield from map(reads.variable, _BUILD_VARIABLES)
        yield from map(reads.compiler, dict.fromkeys(["cc", os.environ.get("CC") or "cc"]))


def read_in_place(recipe: Recipe) -> list[Path]:
    """The files that a run may read where they lie, and not from the copy that was built."""
    program = recipe.program
    copied = () if "{folder}" in (program.bench.run or "") else program.contents.files
    others = set(program.sources) - {program.folder / name for name in copied}
    return sorted(others.union(program.tools))


def _in_words(words: Iterable[str]) -> Iterator[Path]:
    """Those that exist, alone or as in `-I/path`, `--key=/path` and `/one:/other`."""
    for word in words:
        for piece in {word, *re.split("[=,:]", re.sub("^(?:-[A-Za-z]+|@)(?=/)", "", word))}:
            path = Path(os.path.expanduser(piece))  # noqa: PTH111, which raises for no such user
            if path.is_absolute() and os.path.exists(path):  # noqa: PTH110, likewise for a long name
                yield path


def files(words: Iterable[str], project: Path) -> list[Path]:
    """The files that words name, and those in the project's folders that they name."""
    found: set[Path] = set()
    for path in map(Path.resolve, _in_words(words)):
        if path.is_file() and not path.is_relative_to("/proc") and not path.is_relative_to("/sys"):
            found.add(path)
        elif project.resolve() in path.parents and path.is_dir():
            found.update(path / name for name in contents.of_folder(path).files)
    return sorted(found)


def outside(project: Project, recipe: Recipe) -> set[str]:
    """What a side of a comparison shares with the other: all but its tree, in the cache."""
    program, bench, request = recipe.program, recipe.program.bench, recipe.request
    paths = [*program.sources, *program.tools]
    words = words_of(recipe, bench.build) + words_of(recipe, bench.run)
    words += [*recipe.flags, *program.libraries]
    words += {word for listed in program.listed.values() for word in listed.flags}
    for workload in program.workloads.values():
        paths += [*workload.inputs, *filter(None, [workload.stdin])]
        words += workload.args
    inherited = (os.environ.get(name, "") for name in _BUILD_VARIABLES)
    words += (word for value in inherited for word in (value, *value.split()))
    if request:
        paths += map(project.path, project.config.toolchains.values())
        paths += (file for policy in request.policies.values() for file in policy.files())
        paths += (file for own in request.passes.values() for file in own.files())
        words += [word for own in request.passes.values() for word in own.command]
        if collector := request.collector:
            paths += collector.sources
            words += [*collector.flags, *collector.libraries]
        words.append(request.settings["llvm"])
    paths += _in_words([*words, *filter(None, (shutil.which(w) for w in words if "/" not in w))])
    real = {path.resolve() for path in paths if not (path / "passlab" / "__main__.py").is_file()}
    return {str(path) for path in real if not path.is_relative_to(cache.root().resolve())}
