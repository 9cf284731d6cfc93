"""The files and folders that a recipe names by absolute paths, in its settings or its commands."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from passlab.experiment import contents, own_commands
from passlab.experiment.config import Project
from passlab.experiment.recipe import Recipe
from passlab.support import cache


def in_words(words: Iterable[str]) -> Iterator[Path]:
    """Those that exist, alone or as in `-I/path`, `--key=/path` and `/one:/other`."""
    for word in words:
        for piece in {word, *re.split("[=,:]", re.sub("^(?:-[A-Za-z]+|@)(?=/)", "", word))}:
            path = Path(os.path.expanduser(piece))  # noqa: PTH111, which raises for no such user
            if path.is_absolute() and os.path.exists(path):  # noqa: PTH110, likewise for a long name
                yield path


def files(words: Iterable[str], project: Path) -> list[Path]:
    """The files that words name, and those in the project's folders that they name."""
    found: set[Path] = set()
    for path in map(Path.resolve, in_words(words)):
        if path.is_file() and not path.is_relative_to("/proc") and not path.is_relative_to("/sys"):
            found.add(path)
        elif project.resolve() in path.parents and path.is_dir():
            found.update(path / name for name in contents.of_folder(path).files)
    return sorted(found)


def outside(project: Project, recipe: Recipe) -> set[str]:
    """What a side of a comparison shares with the other: all but its tree, in the cache."""
    program, bench, request = recipe.program, recipe.program.bench, recipe.request
    paths = [*program.sources, *program.tools]
    words = own_commands.words(recipe, bench.build) + own_commands.words(recipe, bench.run)
    words += [*bench.flags, *program.libraries]
    for workload in program.workloads.values():
        paths += [*workload.inputs, *filter(None, [workload.stdin])]
        words += workload.args
    inherited = (os.environ.get(name, "") for name in own_commands.BUILD_VARIABLES)
    words += (word for value in inherited for word in (value, *value.split()))
    if request:
        paths += map(project.path, project.config.toolchains.values())
        paths += (file for policy in request.policies.values() for file in policy.files())
        paths += (file for own in request.passes.values() for file in own.files())
        words += [word for own in request.passes.values() for word in own.command]
        words.append(request.settings["llvm"])
    paths += in_words([*words, *filter(None, (shutil.which(w) for w in words if "/" not in w))])
    real = {path.resolve() for path in paths if not (path / "passlab" / "__main__.py").is_file()}
    return {str(path) for path in real if not path.is_relative_to(cache.root().resolve())}
