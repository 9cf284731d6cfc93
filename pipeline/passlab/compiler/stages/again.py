"""A build's stages as work that can be done again and again, past the cache, to be timed."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from passlab.compiler.frontends import languages
from passlab.compiler.llvm.tools import Usage
from passlab.compiler.stages import pipeline, planning, user_pass
from passlab.compiler.stages.compilation import Compilation
from passlab.model.request import BuildRequest
from passlab.support.cache import code, entries
from passlab.support.cycles import no_cycle_collection

Work = Callable[[Path], Usage | None]
"""It is given an empty folder. If all its work is a user's command, it tells that one's cost."""


def works(request: BuildRequest, names: Collection[str]) -> dict[str, Work]:
    """What comes before each stage is done now, and so are the imports of its code."""
    found: dict[str, Work] = {}
    plain = request.model_copy(update={"marked": False})  # commentary would be timed too
    for stage, build in pipeline.ready_for(request, names):
        build.request = plain
        if stage.step:
            code.preload(stage.step.__name__)
            found[stage.name] = partial(_step, stage.step, build)
        else:
            for language in languages.parts(request.sources):
                code.preload(language.translate.__module__)
            found[stage.name] = partial(_translate, stage, plain)
            stage.prepare(planning.start(request))  # which asks its tools what they are
    return found


def _step(step: pipeline.Step, build: Compilation, out: Path) -> Usage | None:
    if step.__name__ == user_pass.__name__:
        return user_pass.unverified(build, out)[0]
    with no_cycle_collection():
        step.run(build, out)
    return None


def _translate(stage: pipeline.Stage, request: BuildRequest, out: Path) -> None:
    with entries.bypassing(stage.pieces, out):
        stage.prepare(planning.start(request))
