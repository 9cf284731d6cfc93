"""Keeps every pause of a few further runs of each variant that collects."""

import os
from collections.abc import Sequence

from passlab.experiment.untimed import Entrant
from passlab.measure import pauses, schedule
from passlab.measure.runner import RunFailed
from passlab.model.axes import OF_THE_COLLECTOR
from passlab.model.runs import Measurement, Row
from passlab.model.sampling import Sampling

_FOR_A_STUDY = 5


def add(done: Measurement, entrants: Sequence[Entrant], sampling: Sampling) -> None:
    """Runs go round the variants, so that all meet the same drift."""
    counts: dict[str, int] = {}
    collecting = [one for one in entrants if one.runs[0].get("collections")]
    for one in collecting:
        counts[one.identity] = max(counts.get(one.identity, 0), _runs(one, entrants, sampling))
    distinct = {one.identity: one for one in collecting}
    rows: dict[str, list[Row]] = {identity: [] for identity in distinct}
    for number in range(max(counts.values(), default=0)):
        due = [identity for identity in distinct if number < counts[identity]]
        for draw in schedule.draws(sampling.seed, done.program, ["pauses", number], due):
            listed = _listed(distinct[draw.key], draw, sampling)
            rows[draw.key] += (row | {"run": number} for row in listed)
    done.pauses += (one.place | row for one in collecting for row in rows[one.identity])


def _runs(one: Entrant, entrants: Sequence[Entrant], sampling: Sampling) -> int:
    """By default several, unless its experiment varies only what is no matter of the collector."""
    if sampling.pause_runs is not None:
        return sampling.pause_runs
    rivals = [other for other in entrants if other.key[0] == one.key[0]]
    kinds = {(r.subject.counters, *map(r.cell.settings.get, OF_THE_COLLECTOR)) for r in rivals}
    is_study = len(kinds) > 1 or len(rivals) == 1
    return min(_FOR_A_STUDY, sampling.rounds or _FOR_A_STUDY) if is_study else 1


def _listed(one: Entrant, draw: schedule.Draw, sampling: Sampling) -> list[Row]:
    cores = tuple(core for core in os.sched_getaffinity(0) if core == one.runs[0]["cpu"])
    with one.runner() as runner:
        try:
            runner.link(draw.layout_seed if sampling.relink else None)
            return pauses.of_run(runner, cores, draw.padding) or []
        except RunFailed:
            return []
