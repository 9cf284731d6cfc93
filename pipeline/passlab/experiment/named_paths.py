"""The files and folders that a side's config names outside its own tree, and so shares."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from passlab.experiment import own_commands
from passlab.experiment.plan import Plan
from passlab.model.cells import Cell
from passlab.support import cache


def outside(plan: Plan) -> list[str]:
    """The exported trees lie in the cache, so whatever lies elsewhere is the same for both."""
    named = {path for cell in plan.cells for path in _named(plan, cell)}
    paths = (path.resolve() for path in named if os.path.exists(path))  # noqa: PTH110
    trees = cache.root().resolve()
    return sorted({str(path) for path in paths if not path.is_relative_to(trees)})


def _named(plan: Plan, cell: Cell) -> Iterator[Path]:
    project, recipe = plan.project, plan.recipes[cell.build]
    program, request = recipe.program, recipe.request
    workload = program.workload(cell.size)
    yield from (*program.sources, *program.tools, *workload.inputs)
    yield from filter(None, [workload.stdin])
    words = [*own_commands.words(recipe), *workload.args]
    words += [*program.bench.flags, *program.libraries]
    if request:
        yield from map(project.path, project.config.toolchains.values())
        yield from (file for policy in request.policies.values() for file in policy.files())
        yield from (file for own in request.passes.values() for file in own.files())
        words += [word for own in request.passes.values() for word in own.command]
        words.append(request.settings["llvm"])
    for word in words:
        for piece in {word, *re.split("[=,:]", re.sub("^(?:-[A-Za-z]+|@)(?=/)", "", word))}:
            if piece.startswith(("/", "~")):
                yield project.path(piece)
            elif "/" not in piece and (found := shutil.which(piece)):
                yield Path(found)
