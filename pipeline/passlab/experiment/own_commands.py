"""What a program's own `build` and `run` commands depend on."""

import itertools
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from passlab.experiment.recipe import Recipe
from passlab.support.cache import reads

# A build command inherits these, and they choose its tools and where those search.
BUILD_VARIABLES = (
    *("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS", "CPATH"),
    *("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH", "LD_RUN_PATH"),
    *("PKG_CONFIG_PATH", "PYTHONPATH", "OCAMLPATH", "OCAMLLIB", "OCAMLPARAM"),
)


def words(recipe: Recipe, command: str | None) -> list[str]:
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
    for word in words(recipe, bench.build) + words(recipe, bench.run):
        if re.fullmatch(r"\w[\w.+-]*", word):
            yield reads.command(word)
    if bench.build:
        yield from map(reads.variable, BUILD_VARIABLES)
        yield from map(reads.compiler, dict.fromkeys(["cc", os.environ.get("CC") or "cc"]))


def read_in_place(recipe: Recipe) -> list[Path]:
    """The files that a run may read where they lie, and not from the copy that was built."""
    program = recipe.program
    copied = "{folder}" not in (program.bench.run or "")
    inside = (
        p for p in program.sources if p.is_relative_to(program.folder) and ".." not in p.parts
    )
    left_out = set(inside) if copied else set()
    return [path for path in (*program.sources, *program.tools) if path not in left_out]
