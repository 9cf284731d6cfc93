"""Slot pictures of the most changed functions, kept so that a report needs only its results."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from pydantic import BaseModel, TypeAdapter, ValidationError

from passlab.model import schema
from passlab.report.slots import Picture
from passlab.report.study import Study, records, studies
from passlab.results.reader import load, stored_text
from passlab.results.writer import slug
from passlab.support.errors import PasslabError
from passlab.support.files import read_text, write_atomic

_FOR_A_PROGRAM = 3
_FOR_AN_EXPERIMENT = 60
_MOST_CELLS = 20_000  # safepoints times slots; a larger picture is left to `passlab explain`
_PICTURES = TypeAdapter(dict[str, Picture])


class _Function(BaseModel):
    program: str
    function: str
    pictures: list[Picture]


class _Stored(BaseModel):
    functions: list[_Function]


def store(results_dir: Path) -> None:
    """Write details/EXPERIMENT.json for each experiment, in place of any earlier run's."""
    found = {study.name: _pictured(study, results_dir) for study in studies(load(results_dir))}
    shutil.rmtree(results_dir / schema.DETAILS_DIR, ignore_errors=True)
    for name, functions in found.items():
        write_atomic(_path(results_dir, name), _Stored(functions=functions).model_dump_json())


def read(results_dir: Path, study: Study) -> dict[tuple[str, str], list[Picture]]:
    """An experiment's stored pictures, by program and function."""
    path = _path(results_dir, study.name)
    if not path.exists():
        return {}
    try:
        stored = _Stored.model_validate_json(read_text(path))
    except ValidationError as error:
        raise PasslabError(f"{path} is damaged: {error.errors()[0]['msg']}") from None
    return {
        (f.program, f.function): f.pictures for f in stored.functions if f.program in study.programs
    }


def of_build(
    results_dir: Path, name: str, functions: Iterable[str], variant: str
) -> dict[str, Picture]:
    """Those of the functions that have a picture in a file that the `slots` column names."""
    try:
        every = json.loads(stored_text(results_dir, name))
        found = {f: every[f] | {"variant": variant} for f in functions if f in every}
        return _PICTURES.validate_python(found)
    except (ValueError, TypeError):
        raise PasslabError(f"{results_dir / name} is damaged: it holds no slot pictures") from None


def _path(results_dir: Path, experiment: str) -> Path:
    return results_dir / schema.DETAILS_DIR / f"{slug(experiment)}.json"


def _pictured(study: Study, results_dir: Path) -> list[_Function]:
    builds = records(study.table("builds"), ["program", "variant", "slots"])
    files = {(program, variant): name for program, variant, name in builds if name}
    chosen = {build: names for build, names in wanted(study).items() if build in files}
    rows = study.table("functions")
    rows = rows[rows["function"].isin({name for names in chosen.values() for name in names})]
    # A build keeps no picture of a function that has neither a safepoint nor a slot.
    rows = rows[(rows["safepoints"] + rows["root_slots"] == 0).fillna(False)]
    bare = set(records(rows, ["program", "variant", "function"]))
    pictures: dict[tuple[str, str], dict[str, Picture]] = defaultdict(dict)
    for (program, variant), names in chosen.items():
        found = {n: Picture(variant, 0, [], "") for n in names if (program, variant, n) in bare}
        found |= of_build(results_dir, files[program, variant], names, variant)
        for function, picture in found.items():
            pictures[program, function][variant] = picture
    return [
        _Function(
            program=program,
            function=function,
            pictures=[sides[v] for v in study.variants if v in sides],
        )
        for (program, function), sides in pictures.items()
    ]


def wanted(study: Study) -> dict[tuple[str, str], list[str]]:
    """The functions to explain, by program and variant, so that each file is read once."""
    changes = study.changes
    cells = changes["safepoints"] * changes["root_slots"].clip(lower=1)
    framed = changes.filter(like="root_slots").max(axis="columns") > 0
    changes = changes[((cells <= _MOST_CELLS) & framed).fillna(False)]
    # Library functions would fill every program's list, so each also gets some of its own.
    own = changes[changes["own"]]
    rank = own.groupby("program").cumcount()
    each = _FOR_A_PROGRAM if study.frames_changed else 1
    by_priority = [
        changes[changes.index.isin(study.distinct_changes.index)].head(3 * each),
        changes[changes["sampled_s"] > 0]
        .sort_values("sampled_s", ascending=False)
        .groupby("program")
        .head(1),
        own.loc[rank[rank < each].sort_values(kind="stable").index],
        changes.groupby("program").head(1),
    ]
    chosen = (
        pd.concat(by_priority).drop_duplicates(["program", "function"]).head(_FOR_AN_EXPERIMENT)
    )
    found = defaultdict(list)
    for program, function, variant in records(chosen, ["program", "function", "variant"]):
        for side in dict.fromkeys((study.baseline, variant)):
            found[program, side].append(function)
    return found
