"""The first page: failures, warnings, then each experiment's answer. Its size is bounded."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from passlab.model import schema
from passlab.report import headline, table
from passlab.report.blocks import Answer, Block, Facts, Links, Listing, Notice, Page, Plot, Section
from passlab.report.pages import common
from passlab.report.plots import forest, frames
from passlab.report.study import Study
from passlab.report.table import Table
from passlab.report.wording import count

_MOST_LOGS = 5
_MOST_FOREST_ROWS = 24


def main_plot(study: Study) -> Plot | None:
    """Run time if it was measured, or else the metric that the experiment is about."""
    if julia := frames.against_julia(study):
        return replace(julia[0], name=study.name)
    if not study.main_metrics:
        return None
    return forest.of_metric(study, study.main_metrics[0], study.name, _MOST_FOREST_ROWS)


def page(
    manifest: schema.Manifest,
    studies: Sequence[Study],
    results_dir: Path,
    histories: Mapping[str, str],
    stored: Sequence[str],
) -> Page:
    """`histories` gives the folder of each experiment's history page, and `stored` names the
    files copied into data/.
    """
    warnings = manifest.get("warnings", [])
    sections = [
        Section("Failures", _failures(studies, results_dir)),
        Section("", [Notice("Read these results with care", warnings)] if warnings else []),
        *(_answer(study, histories.get(study.name)) for study in studies),
        Section("About this run", _about(manifest, stored)),
    ]
    return Page(".", "overview", "Results", sections, subtitle=_subtitle(manifest))


def _subtitle(manifest: schema.Manifest) -> str:
    commit = (manifest.get("commit") or "")[:10]
    created = manifest.get("created", "")[:16].replace("T", " ")
    parts = [
        commit and f"commit {commit}{' with changes' if manifest.get('dirty') else ''}",
        str(manifest.get("host", {}).get("hostname", "")),
        created and f"{created} UTC",
    ]
    return " · ".join(filter(None, parts))


def _failures(studies: Sequence[Study], results_dir: Path) -> list[Block]:
    total = sum(len(study.failures) for study in studies)
    blocks = (block for s in studies for block in common.failures(s, s.failures, results_dir))
    shown = list(itertools.islice(blocks, _MOST_LOGS))
    if total == sum(len(failure.variants) for failure in shown):
        return list(shown)
    every = [
        [table.text(study.label(study.name)), *row]
        for study in studies
        for row in common.statuses(study, study.failures)
    ]
    headings = ["Experiment", "Program", "Variant", "Status"]
    note = "Each program's page has its logs."
    return [*shown, Table("failures", f"All {count(total, 'failure')}", headings, every, note)]


def _answer(study: Study, history: str | None) -> Section:
    links = [("Every metric and program", study.folder)]
    links += [("History", history)] if history else []
    answer = Answer(headline.headlines(study), headline.notes(study), main_plot(study), links)
    return Section(study.label(study.name), [answer], link=study.folder)


def _about(manifest: schema.Manifest, stored: Sequence[str]) -> list[Block]:
    tools = {"passlab": manifest.get("passlab", ""), **manifest.get("tools", {})}
    host = "\n".join(f"{name}: {value}" for name, value in _flattened(manifest.get("host", {})))
    threshold = f" of {manifest['threshold'] * 100:g}%" if "threshold" in manifest else ""
    facts = {
        "better, worse": "The interval excludes no change, and is not within the threshold.",
        "same": f"The whole interval lies within the threshold{threshold}.",
        "unsure": "The samples cannot tell. This is not evidence of no change.",
        "counting slow runs": (
            "Runs far from the typical one decided, so the change is over all runs."
        ),
        "Tools": ", ".join(f"{name} {version}" for name, version in tools.items()),
    }
    return [
        Facts(list(facts.items())),
        Links("Stored tables", [(name, f"data/{name}") for name in stored]),
        *([Listing("The machine", host, open=False)] if host else []),
    ]


def _flattened(facts: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in facts.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
