"""Measurements without processes: the real schedule, looks, effects and gate on drawn runs."""

import pandas as pd

from passlab.analysis import gate
from passlab.analysis.looks import Referee
from passlab.measure.sequence import Course
from passlab.model import schema
from passlab.model.runs import Measurement
from passlab.results.reader import Results, completed

BASE, HEAD, CONTROL = schema.BASE, schema.HEAD, schema.CONTROL


def simulated(program, draw, sampling, family=1, variants=(HEAD,), **options):
    """`draw(keys, in_turns)` gives a row for each of the subjects that run in one go."""
    pairs, referee = [(BASE, name) for name in variants], Referee(sampling, family, **options)
    course = Course(sampling, referee, pairs, {BASE: CONTROL})
    samples, turns, number = [], [], 0
    while step := course.next([BASE, *variants, CONTROL]):
        place = {"experiment": "e", "program": program, "round": (number := number + 1)}
        alone = dict(zip(step.alone, draw(step.alone, False), strict=True)) if step.alone else {}
        turned = [dict(zip(pair, draw(pair, True), strict=True)) for pair in step.turns]
        samples += (place | {"variant": name} | row for name, row in alone.items())
        for (_, base), (name, head) in (both.items() for both in turned):
            of_base = {schema.OF_BASELINE + column: value for column, value in base.items()}
            turns.append(place | {"variant": name, "baseline": BASE} | head | of_base)
        seconds = sum(row["wall_s"] for rows in (alone, *turned) for row in rows.values())
        course.add({"alone": alone, "turns": turned, "unfit": {}, "seconds": seconds})
    place = {"experiment": "e", "program": program}
    builds = [
        place | {"variant": name, "why_alone": course.why_alone.get((BASE, name))}
        for name in (BASE, *variants)
    ]
    return Measurement(program=program, failures=[], samples=samples, turns=turns, builds=builds)


def results_of(measurements, sampling, variants=(HEAD,)):
    """The tables of a run, but for its effects."""
    described = [{"name": name, "settings": {}} for name in (BASE, *variants)]
    programs = [one.program for one in measurements]
    manifest = {
        "axes": [],
        "config": {"sampling": sampling.model_dump()},
        "experiments": {"e": {"programs": programs, "variants": described, "vary": []}},
    }
    tables = {
        name: pd.DataFrame([row for one in measurements for row in getattr(one, name, [])])
        for name in schema.TABLES
    }
    tables["builds"]["status"] = schema.OK
    return Results(manifest, **{n: completed(table, n, manifest) for n, table in tables.items()})


def judged(measurements, sampling):
    """The gate's judgement of HEAD against BASE."""
    results = results_of(measurements, sampling)
    results.manifest["comparison"] = {
        **{"base": BASE, "head": HEAD, "settings": {"e": ["e", "default"]}, "together": True},
        **{"identical": False, "accept": [], "fail_on_unsure": False},
    }
    return gate.judge(results)


def run_time(judgement, program):
    return next(e for e in judgement.effects if (e.program, e.metric) == (program, "wall_s"))


def seconds(measurement):
    of_turns = sum(row["wall_s"] + row["baseline_wall_s"] for row in measurement.turns)
    return of_turns + sum(row["wall_s"] for row in measurement.samples)
