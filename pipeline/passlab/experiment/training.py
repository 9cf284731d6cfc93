"""`pgo: on`: builds a program with instrumentation, runs it once, and keeps the profile."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from passlab.compiler.frontends.c import profiles
from passlab.compiler.llvm.backend import select
from passlab.compiler.stages import pipeline, planning
from passlab.experiment import workloads
from passlab.experiment.recipe import Recipe
from passlab.measure import oracle
from passlab.measure.runner import RunFailed
from passlab.model.request import BuildRequest
from passlab.model.runs import RunSpec, Subject
from passlab.support import activity, cache, trees
from passlab.support.cache import reads
from passlab.support.errors import PasslabError

_PROFILE = "profile.profdata"
_INSTRUMENTED = {"instrumented": True, "marked": False, "pass_limits": None}
_SLOWDOWN = 10  # of the time limit, for the counting


def request_of(recipe: Recipe) -> BuildRequest:
    """The recipe's own, with its profile if it needs one."""
    assert recipe.request
    if not recipe.trained_on:
        return recipe.request
    spec = workloads.run_spec(recipe.program, recipe.trained_on)
    return trained(recipe.request, spec, recipe.environment)


def trained(request: BuildRequest, spec: RunSpec, environment: Mapping[str, str]) -> BuildRequest:
    backend = select(request.settings)
    with reads.recording(), planning.reproducible(request, "train"):
        profiles.link_arguments(backend)  # refuses before the slow stages
        with activity.within("instrumented"):
            build = pipeline.build(request.model_copy(update=_INSTRUMENTED))
        given = {name: reads.content(path) for name, path in spec.inputs.items()}
        key = [
            [reads.content(build.executable), list(map(reads.content, build.libraries))],
            [given, spec.stdin and reads.content(spec.stdin), spec.args, spec.expected_status],
            [dict(environment), asdict(spec.limits)],
            [backend.install.identity, cache.code_digest(__name__)],
        ]

        def train(out: Path) -> None:
            activity.now("training")
            with trees.scratch() as scratch:
                raw = _run(build.executable, spec, environment, scratch)
                profiles.merge(backend, raw, out / _PROFILE)

        return request.model_copy(update={"profile": cache.cached("train", key, train) / _PROFILE})


def _run(
    executable: Path, spec: RunSpec, environment: Mapping[str, str], scratch: Path
) -> list[Path]:
    """Gives the raw profiles. The output is checked when the final build runs."""
    where = {profiles.VARIABLE: str(scratch / profiles.RAW)}
    subject = Subject("the training run", executable, environment={**environment, **where})
    slower = replace(spec, limits=replace(spec.limits, time_s=spec.limits.time_s * _SLOWDOWN))
    ended = oracle.held_to(slower, replace(subject, counters="none"), scratch / "answer")
    if isinstance(ended, RunFailed):
        raise PasslabError(f"train: {spec.program}: {ended.log.rstrip()}")
    if not (raw := [file for file in scratch.glob("*.profraw") if file.stat().st_size]):
        raise PasslabError(
            f"train: {spec.program}: the training run wrote no profile. It is written at `exit` or "
            "when `main` returns, and not after `_exit` or `exec`"
        )
    return raw
