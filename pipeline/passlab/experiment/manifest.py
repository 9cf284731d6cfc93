"""The manifest of a results folder: what was asked for, by which code, and on which machine."""

import datetime
import importlib.metadata
import os
import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel

from passlab.experiment.peers import julia_methods
from passlab.experiment.plan import Plan
from passlab.experiment.variants import Variant
from passlab.model import axes, schema
from passlab.model.schema import Manifest
from passlab.support.errors import PasslabError
from passlab.support.git import Repository

_PACKAGES = ("llvmlite", "snakemake", "pyperf")


class Outline(BaseModel):
    """The part of a manifest that the plan decides. `folder` is the project's, in a run."""

    config: dict[str, Any]
    axes: list[str]
    experiments: dict[str, schema.Experiment]
    folder: Path | None = None
    comparison: schema.Comparison | None = None
    warnings: list[str] = []
    extra_metrics: dict[str, schema.ExtraMetric] = {}


def outline(plan: Plan) -> Outline:
    programs: dict[str, dict[str, None]] = {name: {} for name in plan.variants}
    builders: dict[str, set[str]] = {name: set() for name in plan.variants}
    for cell in plan.cells:
        programs[cell.experiment][cell.program] = None
        builders[cell.experiment].add(plan.recipes[cell.build].builder)
    experiments = {
        name: _experiment(list(programs[name]) or [julia_methods.PROGRAM], variants, builders[name])
        for name, variants in plan.variants.items()
    }
    return Outline(
        config=plan.project.config.model_dump(mode="json"),
        axes=list(dict.fromkeys([*axes.AXES, *(a for c in plan.cells for a in c.settings)])),
        experiments=experiments,
        folder=plan.project.folder,
    )


def _experiment(
    programs: list[str], variants: Sequence[Variant], builders: set[str]
) -> schema.Experiment:
    defaults = {} if builders == {"command"} else axes.resolve()
    settings = {v.name: {} if v.given is None else defaults | v.given for v in variants}
    ours = [one for one in settings.values() if one]
    named = dict.fromkeys(axis for variant in variants for axis in variant.given or ())
    return {
        "programs": programs,
        "variants": [{"name": name, "settings": one} for name, one in settings.items()],
        "vary": [axis for axis in named if len({one.get(axis) for one in ours}) > 1],
    }


def complete(planned: Outline, hosts: dict[str, dict[str, Any]], tools: dict[str, str]) -> Manifest:
    """`hosts` has the facts of each machine that timed a program."""
    first = next(iter(hosts.values()), {"hostname": platform.node()})
    warnings = [*planned.warnings, *(text for host in hosts.values() for text in host["warnings"])]
    if len(hosts) > 1:
        warnings.append(f"Programs were timed on {', '.join(hosts)}; no ratio mixes hosts.")
    packages = {name: importlib.metadata.version(name) for name in _PACKAGES}
    whole = {
        "format": schema.FORMAT,
        "passlab": importlib.metadata.version("passlab"),
        "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        **(commit(planned.folder) if planned.folder else {"commit": None}),
        "tools": {"python": platform.python_version(), **packages, **tools},
        "host": {fact: value for fact, value in first.items() if fact != "warnings"},
        "hosts": hosts,
        "threshold": planned.config["sampling"]["threshold"],
        **{key: v for key, v in planned.model_dump(exclude={"folder"}).items() if v is not None},
        "warnings": list(dict.fromkeys(warnings)),
    }
    return cast(Manifest, whole)


def commit(folder: Path, other: str = "") -> dict[str, Any]:
    """The commit that the project's folder is at, if it is in a git repository; or an `other`."""
    git = Repository(folder).git
    try:
        logged = git("log", "-1", "--format=%H%n%cI%n%s", other or "HEAD", "--")
        name, time, subject = logged.split("\n")[:3]
        dirty = not other and bool(git("status", "--porcelain", "--untracked-files=no"))
        # The object itself names its parents even in a shallow clone.
        header = git("cat-file", "commit", name).partition("\n\n")[0].split("\n")
        parents = [line.split()[1] for line in header if line.startswith("parent ")]
        is_whole = not Repository(folder).is_shallow()
        depth = {"commit_depth": int(git("rev-list", "--count", name, "--"))} if is_whole else {}
    except (OSError, PasslabError):
        return {"commit": None}
    return {
        "commit": name,
        "dirty": dirty,
        "commit_time": time,
        "commit_subject": os.fsencode(subject).decode(errors="replace"),
        "commit_parents": parents,
        **depth,
    }
