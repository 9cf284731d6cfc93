"""The sentences that sum up an experiment. They claim no more than its verdicts do."""

import math

from passlab.analysis import schema
from passlab.report import wording
from passlab.report.study import JULIA, TIME, Study
from passlab.report.wording import Effect, count

_MOST_SENTENCES = 4


def headlines(study: Study) -> list[str]:
    if study.values.empty:
        return [f"No result: {count(len(study.failures), 'build')} failed and none worked."]
    if not study.others:
        return [_single_variant(study)]
    return [_sentence(study, variant) for variant in _spoken_of(study)]


def scope(study: Study) -> str:
    """What the headlines were computed from, and what they leave out."""
    parts = [f"{count(len(study.programs), 'program')}, {count(len(study.variants), 'variant')}."]
    if study.others:
        kind = "Geometric means" if len(study.programs) > 1 else "Changes"
        parts.append(f"{kind} against {study.label(study.baseline)}.")
    if len(study.others) > _MOST_SENTENCES:
        parts.append("Named above are the two extremes.")
    if failed := sorted(set(study.failures["program"])):
        names = ", ".join(map(study.label, failed[:5])) + (" and others" if failed[5:] else "")
        parts.append(f"Left out where they failed: {names}.")
    return " ".join(parts)


def noise_floor(study: Study) -> str:
    """What the control says about this machine; empty if nothing was timed against it."""
    control = study.overall(TIME, schema.CONTROL)
    if control is None:
        return ""
    text = f"Control, the baseline against itself: {control}."
    if control.verdict in ("better", "worse"):
        return f"{text} It should show no change, so distrust the timings of this run."
    if not math.isfinite(control.detectable):
        return f"{text} There are too few samples to see any change."
    text += (
        f" Smallest change in run time that could be seen: {wording.percent(control.detectable)}"
    )
    each = sorted(
        e.detectable for e in study.by_program(TIME, schema.CONTROL) if math.isfinite(e.detectable)
    )
    if len(each) > 1:
        text += (
            f" overall, {wording.percent(each[0])} to {wording.percent(each[-1])} in one program"
        )
    return text + "."


def _spoken_of(study: Study) -> list[str]:
    if len(study.others) <= _MOST_SENTENCES or not study.main_metrics:
        return study.others[:_MOST_SENTENCES]
    found = (study.overall(study.main_metrics[0], variant) for variant in study.others)
    ranked = sorted((e for e in found if e and math.isfinite(e.ratio)), key=lambda e: e.ratio)
    return list(dict.fromkeys(e.variant for e in ranked[:1] + ranked[-1:])) or study.others[:1]


def _sentence(study: Study, variant: str) -> str:
    if JULIA in study.variants:
        return f"{study.subject(variant)}: {_against_julia(study, variant)}."
    clauses = [_clause(study, metric, variant) for metric in reversed(study.main_metrics)]
    nothing = "no program worked in both this variant and the baseline"
    return f"{study.subject(variant)}: {', '.join(filter(None, clauses)) or nothing}."


def _clause(study: Study, metric: str, variant: str) -> str:
    label, effect = study.metric_label(metric), study.overall(metric, variant)
    if effect and effect.ratio > 0:
        return f"{_claim(label, effect)} {effect.coverage}".strip()
    # A zero on either side leaves no ratio to speak of.
    if each := study.by_program(metric, variant):
        totals = sum(e.baseline_value for e in each), sum(e.value for e in each)
        before, after = (wording.quantity(total, metric) for total in totals)
        return f"{label} from {before} to {after} in total"
    return ""


def _claim(label: str, effect: Effect) -> str:
    if effect.exact and effect.ratio == 1:
        return f"{label} unchanged"
    if not effect.exact and effect.verdict == "unsure":
        why = "" if effect.has_interval else " from too few samples"
        return f"{label} unsure at {effect}{why}"
    if not effect.exact and effect.verdict == "same":
        return f"{label} the same at {effect}"
    if wording.is_far(effect.ratio):
        return f"{effect.change} the {label} {effect.interval}".strip()
    return f"{label} {effect}"


def _against_julia(study: Study, variant: str) -> str:
    """Totals over the harvested functions, where a mean over programs would hide their sizes."""
    clauses = []
    for metric in ("frame_words", "root_stores", "clearing_stores"):
        totals = study.shared_values(metric).sum()
        if totals.get(study.baseline, 0) > 0 and variant in totals:
            ratio = totals[variant] / totals[study.baseline]
            clauses.append(f"{ratio:.2f}× the {study.metric_label(metric)}")
    text = f"in total {', '.join(clauses)}" if clauses else "nothing to compare"
    words, bound = (
        study.shared_values(c).sum().get(variant, 0) for c in ("frame_words", "lower_bound")
    )
    return f"{text}; frames are {words / bound:.2f}× the lower bound" if bound else text


def _single_variant(study: Study) -> str:
    totals = [
        f"{study.metric_label(metric)} {wording.quantity(study.values[metric].sum(), metric)}"
        for metric in ("root_slots", "text_bytes", TIME)
        if metric in study.values
    ]
    return "One variant, so nothing to compare" + (
        f"; in total, {', '.join(totals)}." if totals else "."
    )
