"""A run as it would look with another baseline, fewer programs, or other names.

Effects are computed again from the stored samples. The results folder itself is never changed.
"""

import copy
import fnmatch
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from passlab.analysis.effects import effect_rows
from passlab.model import schema
from passlab.results.reader import Results
from passlab.support.errors import PasslabError, suggest


def narrowed(results: Results, baselines: Sequence[str], programs: Sequence[str]) -> Results:
    if not baselines and not programs:
        return results
    manifest = copy.deepcopy(results.manifest)
    tables = dict(results)
    if programs:
        chosen = _matching(programs, _programs(manifest))
        for experiment in manifest["experiments"].values():
            experiment["programs"] = [name for name in experiment["programs"] if name in chosen]
        manifest["experiments"] = {
            n: e for n, e in manifest["experiments"].items() if e["programs"]
        }
        tables = {name: table[table["program"].isin(chosen)] for name, table in tables.items()}
    # A control repeats the run's own baseline, so the noise floor is computed before that changes.
    found = effect_rows(tables, manifest)
    if baselines:
        _put_first(baselines, manifest)
        anew = effect_rows(tables, manifest)
        controls = [row for row in found if row["variant"] == schema.CONTROL]
        found = [row for row in anew if row["variant"] != schema.CONTROL] + controls
    types = results.effects.dtypes.to_dict()
    tables["effects"] = pd.DataFrame(found, columns=list(types)).astype(types)
    return replace(results, manifest=manifest, **tables)


def _programs(manifest: schema.Manifest) -> list[str]:
    return [name for one in manifest["experiments"].values() for name in one["programs"]]


def _variants(manifest: schema.Manifest) -> list[str]:
    return [v["name"] for one in manifest["experiments"].values() for v in one["variants"]]


def _matching(globs: Iterable[str], names: list[str]) -> set[str]:
    chosen = set()
    for glob in globs:
        found = [glob] if glob in names else fnmatch.filter(names, glob)
        if not found:
            raise PasslabError(f"--programs: '{glob}' matches no program: {suggest(glob, names)}")
        chosen.update(found)
    return chosen


def _put_first(baselines: Sequence[str], manifest: schema.Manifest) -> None:
    for name in baselines:
        if name not in _variants(manifest):
            hint = suggest(name, _variants(manifest))
            raise PasslabError(f"--baseline: '{name}' is not a variant of this run: {hint}")
    for title, experiment in manifest["experiments"].items():
        named = [v["name"] for v in experiment["variants"] if v["name"] in baselines]
        if len(named) > 1:
            raise PasslabError(
                f"--baseline: {title} can have one baseline, not {' and '.join(named)}"
            )
        experiment["variants"].sort(key=lambda variant: variant["name"] not in named)


def read_labels(assignments: Iterable[str], manifest: schema.Manifest) -> dict[str, str]:
    """`NAME=TEXT` words. A variant's name may itself hold `=`, so the longest known name wins."""
    names = [
        *manifest["experiments"],
        *_programs(manifest),
        *_variants(manifest),
        *schema.metrics(manifest),
    ]
    labels = {}
    for assignment in assignments:
        name = max((n for n in names if assignment.startswith(f"{n}=")), key=len, default="")
        if not name or assignment in names or assignment == f"{name}=":
            hint = suggest(assignment.rpartition("=")[0] or assignment, names)
            raise PasslabError(
                f"--label takes NAME=TEXT, with the name of an experiment, program, variant or "
                f"metric, not '{assignment}': {hint}"
            )
        labels[name] = assignment[len(name) + 1 :]
    return labels
