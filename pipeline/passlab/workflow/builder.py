"""One side of a comparison of refs: a process that builds with that side's code and config.

It reads a JSON request from each line of its input and answers with one line. The other end may
be another version of passlab, so keys may be added, and any other change needs a new PROTOCOL.

  {"protocol", "overrides", "folder", "workers", "backwards"}   plan and build all
      -> {"protocol", "package", "sampling", "static", "skipped", "entries"}
  {"entry", "seed", "output"}                                   relink
      -> {}

Any answer may instead be {"error", "transient"}.
"""

import dataclasses
import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import passlab
from passlab.experiment import building, config, named_paths, running
from passlab.experiment.building import Built
from passlab.experiment.plan import Cell, Recipe, make_plan
from passlab.measure import oracle
from passlab.measure.subject import RunFailed
from passlab.model import schema
from passlab.model.runs import RunSpec, Variant
from passlab.support import toolchains
from passlab.support.errors import PasslabError, ToolError
from passlab.support.supervise import supervised

PROTOCOL = 1


class _Builder:
    def __init__(self) -> None:
        self._variants: list[Variant] = []
        self._built: dict[str, tuple[Path, Built]] = {}
        self._held: dict[tuple[str, str], RunSpec | RunFailed] = {}

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            if "entry" in request:
                relink = self._variants[request["entry"]].relink
                assert relink
                relink(request["seed"], Path(request["output"]))
                return {}
            return self._build(request)
        except (PasslabError, OSError) as error:
            transient = getattr(error, "transient", isinstance(error, OSError))
            return {"error": str(error), "transient": transient}

    def _build(self, request: dict[str, Any]) -> dict[str, Any]:
        plan = make_plan(config.load(Path.cwd(), request["overrides"]))
        oracles = [recipe for cell in plan.cells if (recipe := cell.oracle)]
        self._build_all([*oracles, *(cell.recipe for cell in plan.cells)], request)
        return {
            "protocol": PROTOCOL,
            "package": str(Path(passlab.__file__).parent),
            "sampling": plan.project.config.sampling.model_dump(),
            "static": plan.project.config.static,
            "skipped": sorted(set(plan.variants) - {cell.experiment for cell in plan.cells}),
            "entries": [
                self._entry(cell) | {"outside": named_paths.outside(plan.project, cell)}
                for cell in plan.cells
            ],
        }

    def _build_all(self, recipes: list[Recipe], request: dict[str, Any]) -> None:
        named = {_name(recipe): recipe for recipe in recipes}
        folders = {name: Path(request["folder"], f"{n:05}") for n, name in enumerate(named)}
        for recipe in named.values():
            for toolchain in building.toolchains_needed(recipe):
                toolchains.prefix(toolchain)
        # The sides start from opposite ends, or one would only wait for the stages that they share.
        order = list(reversed(named) if request["backwards"] else named)
        with ProcessPoolExecutor(request["workers"], multiprocessing.get_context("fork")) as pool:
            made = pool.map(building.build, map(named.get, order), map(folders.get, order))
            for name, built in zip(order, made, strict=True):
                if built.transient:
                    raise ToolError(built.log, transient=True)
                self._built[name] = folders[name], built
                print(f"  {Path(request['folder']).stem}: {name}: {built.status}", file=sys.stderr)

    def _entry(self, cell: Cell) -> dict[str, Any]:
        folder, built = self._built[_name(cell.recipe)]
        variant = running.variant(cell.variant, cell.recipe, folder, built, cell.heap)
        self._variants.append(variant)
        status, log, spec = built.status, built.log, None
        try:
            spec = dataclasses.asdict(self._spec(cell)) if status == schema.OK else None
        except PasslabError as error:
            status, log = "unverified", f"it has no expected output, and {error}"
        source = running.source_digest(cell.program, cell.size)
        return {
            "key": [cell.experiment, cell.variant, cell.program.name],
            "build": {"status": status, "digest": built.digest, "source_digest": source}
            | built.metrics,
            "log": log,
            "functions": built.functions,
            "spec": spec,
            "variant": vars(variant) | {"relink": bool(variant.relink)},
        }

    def _spec(self, cell: Cell) -> RunSpec:
        spec = running.run_spec(cell.program, cell.size)
        if (recipe := cell.oracle) is None:
            return spec
        folder, built = self._built[_name(recipe)]
        if built.status != schema.OK:
            raise PasslabError(built.log)
        if (name := (_name(recipe), cell.size)) not in self._held:
            trusted = running.variant(building.label(recipe), recipe, folder, built)
            self._held[name] = oracle.held_to(spec, trusted, folder / f"answer.{len(self._held)}")
        if isinstance(held := self._held[name], RunFailed):
            raise PasslabError(held.log)
        return held


def _name(recipe: Recipe) -> str:
    return f"{recipe.program.name} ({building.label(recipe)})"


def _serve() -> int:
    # A user's pass may print or read; neither must reach the conversation.
    with os.fdopen(os.dup(0)) as requests, os.fdopen(os.dup(1), "w") as answers:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        builder = _Builder()
        for line in requests:
            answer = builder.answer(json.loads(line))
            print(json.dumps(answer, default=str), file=answers, flush=True)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(supervised(_serve))
    except (KeyboardInterrupt, ProcessLookupError):
        sys.exit(1)
