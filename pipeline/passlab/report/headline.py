"""The sentences that sum up an experiment. They claim no more than its verdicts do."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from passlab.analysis.pairing import sampling_of
from passlab.model import schema
from passlab.model.effect import Effect
from passlab.model.metrics import RANKED, TIME
from passlab.report import wording
from passlab.report.study import JULIA, Study, distance
from passlab.report.wording import count, coverage, percent, stated

_MOST_SENTENCES = 4


@dataclass(frozen=True)
class Clause:
    text: str
    unsure: bool = False


@dataclass(frozen=True)
class Sentence:
    subject: str
    clauses: Sequence[Clause]

    def __str__(self) -> str:
        return f"{self.subject}: {', '.join(clause.text for clause in self.clauses)}."


def headlines(study: Study) -> list[Sentence]:
    if study.values.empty and study.rebuilt:
        return [Sentence("Builds alone", [Clause("only their time and memory were measured")])]
    if study.values.empty:
        failed = f"{count(len(study.failures), 'build')} failed and none worked"
        all_failed = len(study.failures) == len(study.table("builds")) > 0
        why = failed if all_failed else "nothing was measured, so there is nothing to compare"
        return [Sentence("No result", [Clause(why)])]
    if not study.others:
        return [_single_variant(study)]
    return [_sentence(study, variant) for variant in _spoken_of(study)]


def notes(study: Study) -> list[str]:
    """What a reader needs beside the headlines."""
    about = (
        _peers,
        _training,
        _slow_runs,
        _also_changed,
        compile_time,
        _scope,
        _not_fitting,
        _changed,
        _identical,
        _method,
        _unsure_alone,
        _control,
        _power,
    )
    return list(filter(None, (note(study) for note in about)))


def for_terminal(study: Study) -> list[str]:
    """The headlines, and the notes that a reader may want to act on."""
    about = (
        note(study) for note in (_flambda, _not_fitting, compile_time, _training, _unsure_alone)
    )
    extremes = f"Those are the extremes of {len(study.others)} variants; the report has all."
    extremes *= len(study.others) > _MOST_SENTENCES
    return list(filter(None, [*map(str, headlines(study)), extremes, *about]))


def _flambda(study: Study) -> str:
    """The headlines call the peer ocamlopt, which a reader would take for the plain one."""
    facts = study.manifest.get("peers", {}).get("ocamlopt", {})
    return _peers(study) if facts.get("flambda") == "yes" else ""


def _peers(study: Study) -> str:
    return " ".join(
        f"{study.label(peer)} was configured with "
        + "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in facts.items())
        + "."
        for peer, facts in study.manifest.get("peers", {}).items()
        if peer in study.variants
    )


def _training(study: Study) -> str:
    builds = study.table("builds").dropna(subset="trained_on")
    apart = builds["trained_on"] == schema.TRAINING_SIZE
    size = study.manifest["config"].get("experiments", {}).get(study.name, {}).get("size")
    apart &= size != schema.TRAINING_SIZE
    said = {
        f"on the size `{schema.TRAINING_SIZE}`": builds.loc[apart, "program"],
        "on the very workload that is measured, which flatters it,": builds.loc[~apart, "program"],
    }
    parts = [f"{how} in {_named(study, names)}" for how, names in said.items() if len(names)]
    return f"PGO was trained {'; and '.join(parts)}." if parts else ""


def _slow_runs(study: Study) -> str:
    """A mean over many programs would hide these."""
    found = (e for variant in study.others for e in study.by_program(TIME, variant))
    programs = [e.program for e in found if e.slow_runs and e.verdict == "worse"]
    return f"Slow runs made run time worse in {_named(study, programs)}." if programs else ""


def _not_fitting(study: Study) -> str:
    parts = [f"{study.label(v)} in {_named(study, ps)}" for v, ps in study.not_fitting.items()]
    return f"Does not fit in its heap: {'; '.join(parts)}." if parts else ""


def _changed(study: Study) -> str:
    if not study.changed_programs:
        return ""
    return f"Changed in source, input or command: {_named(study, study.changed_programs)}."


def _named(study: Study, programs: Iterable[str]) -> str:
    names = sorted(set(programs))
    return ", ".join(map(study.label, names[:5])) + (" and others" if names[5:] else "")


def _also_changed(study: Study) -> str:
    if len(study.others) != 1 or JULIA in study.variants:
        return ""
    said = [*study.main_metrics, *study.rebuilt]
    said += (name for name, row in study.figures.items() if row.echo)
    rest = [metric for metric in study.metrics if metric not in said]
    found = (study.overall(metric, study.others[0]) for metric in rest)
    clear = [e for e in found if e and e.moved and distance(e) > 0.005]
    largest = sorted(clear, key=distance, reverse=True)[:4]
    changes = [f"{study.metric_label(e.metric)} {stated(e)} {coverage(e)}".strip() for e in largest]
    return f"Also: {', '.join(changes)}." if changes else ""


def compile_time(study: Study) -> str:
    """The clear changes in stages, the largest first. A new stage has no mean."""
    if not study.rebuilt:
        return ""
    said = []
    for variant, metric in itertools.product(study.others, study.rebuilt):
        label = study.metric_label(metric)
        label += f" of {study.label(variant)}" * (len(study.others) > 1)
        effect, each = study.overall(metric, variant), study.by_program(metric, variant)
        if effect and effect.ratio > 0:
            said += [(distance(effect), f"{label} {stated(effect)}")] * effect.moved
        elif any(one.moved for one in each):
            totals = sum(e.baseline_value for e in each), sum(e.value for e in each)
            before, after = (wording.quantity(total, metric) for total in totals)
            said.append((math.inf, f"{label} from {before} to {after}"))
    largest = [text for _, text in sorted(said, key=lambda one: -one[0])[:_MOST_SENTENCES]]
    return f"Compile time: {'; '.join(largest) or 'no clear change overall in the timed stages'}."


def _identical(study: Study) -> str:
    builds = study.table("builds")
    shared = builds["timed_as"].isin(study.variants) & (builds["timed_as"] != builds["variant"])
    if not (programs := builds.loc[shared, "program"].nunique()):
        return ""
    where = count(programs, "program")
    return f"In {where}, variants built identical executables and share one timing."


def _scope(study: Study) -> str:
    """What the headlines were computed from, and what they leave out."""
    if JULIA in study.variants:
        functions = int((study.table("functions")["variant"] == JULIA).sum())
        return f"Totals over {count(functions, 'function')} that Julia compiled."
    parts = [f"{count(len(study.programs), 'program')}, {count(len(study.variants), 'variant')}."]
    if study.others:
        kind = "Geometric means" if len(study.programs) > 1 else "Changes"
        parts.append(f"{kind} against {study.label(study.baseline)}.")
    if len(study.others) > _MOST_SENTENCES:
        parts.append("Named above are the two extremes.")
    if len(study.failures):
        parts.append(f"Left out where they failed: {_named(study, study.failures['program'])}.")
    return " ".join(parts)


def _times(study: Study) -> list[Effect]:
    return [effect for variant in study.others for effect in study.by_program(TIME, variant)]


def _method(study: Study) -> str:
    times = _times(study)
    if not (in_turns := sum(effect.judged_by == schema.TURNS for effect in times)):
        return ""
    return f"Judged in turns on one core: {in_turns} of {count(len(times), 'run time')}."


def _unsure_alone(study: Study) -> str:
    """Turns might have decided these, and some reasons are the user's to remove."""
    why: dict[str, list[str]] = {}
    for effect in _times(study):
        if effect.verdict == "unsure" and effect.why_alone:
            why.setdefault(effect.why_alone, []).append(effect.program)
    parts = [f"{_named(study, programs)} ({reason})" for reason, programs in why.items()]
    return f"Unsure by runs alone, without turns: {'; '.join(parts)}." if parts else ""


def _control(study: Study) -> str:
    """What the baseline against itself says of this machine; empty if it was not timed."""
    overall = study.overall(TIME, schema.CONTROL)
    if overall is None:
        return ""
    if not overall.has_interval:
        return "The control, the baseline against itself, has too few samples to show anything."
    confidence = f"{sampling_of(study.manifest).confidence * 100:g}% confidence"
    disturbed = [e.program for e in study.by_program(TIME, schema.CONTROL) if e.moved]
    if disturbed or overall.moved:
        where = f"in {_named(study, disturbed)}" if disturbed else "in the mean over programs"
        return (
            f"The control failed: at {confidence} the baseline differs from itself {where} "
            f"({stated(overall)} overall). Distrust those timings."
        )
    apart = overall.judged_by != schema.TURNS and _method(study)
    how = " in runs alone, which vary more than turns" * bool(apart)
    return (
        f"The control passed: at {confidence} the baseline does not differ from itself in any "
        f"program ({stated(overall)} overall{how})."
    )


def _power(study: Study) -> str:
    """Only what is unsure needs it: beside a change that was found it would seem to deny that."""
    unsure = _detectable(effect for effect in _times(study) if effect.verdict == "unsure")
    if not unsure:
        return ""
    sizes = " to ".join(dict.fromkeys(map(percent, (unsure[0], unsure[-1]))))
    return (
        f"Where run time is unsure ({len(unsure)} of {len(_times(study))}), a change of {sizes} "
        "would be found four times in five, and a smaller one less often."
    )


def _detectable(effects: Iterable[Effect | None]) -> list[float]:
    return sorted(e.detectable for e in effects if e and 0 < e.detectable < math.inf)


def _spoken_of(study: Study) -> list[str]:
    if len(study.others) <= _MOST_SENTENCES or not study.main_metrics:
        return study.others[:_MOST_SENTENCES]
    ours = [variant for variant in study.others if study.settings.get(variant)] or study.others
    found = (study.overall(study.main_metrics[0], variant) for variant in ours)
    ranked = sorted((e for e in found if e and math.isfinite(e.ratio)), key=lambda e: e.ratio)
    return list(dict.fromkeys(e.variant for e in ranked[:1] + ranked[-1:])) or study.others[:1]


def _sentence(study: Study, variant: str) -> Sentence:
    if JULIA in study.variants:
        return Sentence(study.subject(variant), _against_julia(study, variant))
    clauses = [_clause(study, metric, variant) for metric in reversed(study.main_metrics)]
    nothing = Clause("no program has a result in both this variant and the baseline")
    return Sentence(study.subject(variant), list(filter(None, clauses)) or [nothing])


def _clause(study: Study, metric: str, variant: str) -> Clause | None:
    label, effect = study.metric_label(metric), study.overall(metric, variant)
    if effect and effect.ratio > 0:
        text = f"{_claim(label, effect)} {coverage(effect)}".strip()
        return Clause(text, unsure=effect.verdict == "unsure")
    # A zero on either side leaves no ratio to speak of.
    if each := study.by_program(metric, variant):
        totals = sum(e.baseline_value for e in each), sum(e.value for e in each)
        before, after = (wording.quantity(total, metric) for total in totals)
        return Clause(f"{label} from {before} to {after} in total")
    return None


def _claim(label: str, effect: Effect) -> str:
    if effect.exact and effect.ratio == 1:
        return f"{label} unchanged"
    if not effect.exact and effect.verdict == "unsure":
        why = "" if effect.has_interval else " from too few samples"
        return f"{label} unsure at {stated(effect)}{why}"
    if not effect.exact and effect.verdict == "same":
        return f"{label} the same at {stated(effect)}"
    if wording.is_far(effect.ratio):
        return f"{wording.size(effect)} the {label} {wording.interval(effect)}".strip()
    return f"{label} {stated(effect)}"


def _against_julia(study: Study, variant: str) -> list[Clause]:
    """Totals over the harvested functions, each of which counts by its size."""

    def total(metric: str, of: str) -> float:
        return float(study.shared_values(metric).sum().get(of, 0))

    texts = [
        f"{total(metric, variant) / base:.2f}× the {study.metric_label(metric)}"
        for metric in ("frame_words", "root_stores", "clearing_stores")
        if (base := total(metric, study.baseline))
    ]
    if bound := total("lower_bound", variant):
        texts.append(f"frames {total('frame_words', variant) / bound:.2f}× the lower bound")
    return [Clause(text) for text in texts or ["nothing to compare"]]


def _single_variant(study: Study) -> Sentence:
    totals = [
        f"{study.metric_label(metric)} {wording.quantity(study.values[metric].sum(), metric)}"
        for metric in (*(row.name for row in RANKED[:2]), TIME)
        if metric in study.values
    ]
    return Sentence(
        "One variant, in total", [Clause(text) for text in totals or ["nothing measured"]]
    )
