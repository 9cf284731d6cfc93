"""Find a function in an IR file or in a run, and show who holds what.

A run's own picture is shown if it stored one. Only otherwise are the roots placed again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from passlab.compiler import ir
from passlab.compiler.gc.placement.module import explain_all
from passlab.model import axes
from passlab.report import details
from passlab.report.diffs import diff
from passlab.report.slots import Picture, Safepoint
from passlab.report.study import Study, records, studies
from passlab.report.wording import count
from passlab.results.reader import load, stored_text
from passlab.support.errors import PasslabError, suggest


@dataclass(frozen=True)
class Explained:
    function: str
    pictures: list[Picture]
    notes: list[str] = field(default_factory=list)


def in_module(
    text: str, name: str, function: str | None, sets: Sequence[str], against: Sequence[str]
) -> Explained:
    """Under the settings `sets`, and if `against` changes any of them, under those too."""
    defined = [definition.name for definition in ir.parse(text, name).definitions]
    if function is None and len(defined) != 1:
        listed = ", ".join(defined[:20]) + (", ..." if defined[20:] else "")
        raise PasslabError(f"{name} defines {len(defined)} functions; name one: {listed}")
    symbol = function.removeprefix("@").strip('"') if function else defined[0]
    if symbol not in defined:
        raise PasslabError(f"{name} does not define '{symbol}': {suggest(symbol, defined)}")
    sides = [axes.parse_assignments(sets)]
    sides += [axes.parse_assignments([*sets, *against])] if against else []
    if any(side["rooting"] != "late" for side in sides):
        raise PasslabError("only rooting=late has slots that passlab assigns")
    named = [axes.find(assignment.partition("=")[0]).name for assignment in against or sets]
    titles = [", ".join(f"{axis}={side[axis]}" for axis in named) or "default" for side in sides]
    pictures = [_placed(text, name, s, symbol, t) for s, t in zip(sides, titles, strict=True)]
    return Explained(symbol, pictures)


def _placed(text: str, name: str, settings: axes.Settings, symbol: str, title: str) -> Picture:
    found = explain_all(text, settings, [symbol], name)[symbol]
    safepoints = [
        Safepoint(
            point.block,
            point.instruction.strip(),
            point.callee or "(indirect call)",
            {slot: value for slot, value in enumerate(point.slots) if value},
        )
        for point in found.safepoints
    ]
    return Picture(title, found.stats.root_slots, safepoints, found.text)


def in_run(
    results_dir: Path,
    function: str,
    experiment: str | None,
    program: str | None,
    variants: Sequence[str],
) -> Explained:
    """By default in the first experiment and program that have it: the baseline, and the variant
    that changes its frame most."""
    study, program, symbol, notes = _find(studies(load(results_dir)), function, experiment, program)
    functions = study.table("functions")
    rows = functions[(functions["program"] == program) & (functions["function"] == symbol)]
    recorded = dict(records(rows, ["variant", "root_slots"]))
    builds = records(study.table("builds"), ["program", "variant", "slots", "ir"])
    files = {
        variant: (stored, module)
        for name, variant, stored, module in builds
        if name == program
        and (stored or (module and study.settings.get(variant, {}).get("rooting") == "late"))
    }
    usable = [variant for variant in study.variants if variant in files and variant in recorded]
    if not usable:
        raise PasslabError(
            f"{study.name} stored no IR for {symbol} in which passlab placed the roots"
        )
    pictures = []
    for variant in _sides(usable, variants, recorded):
        stored, module = files[variant]
        if stored and (found := details.of_build(results_dir, stored, [symbol], variant)):
            pictures.append(found[symbol])
            continue
        if not module:
            raise PasslabError(f"{study.name} stored no picture of {symbol} for {variant}, nor IR")
        text = stored_text(results_dir, module)
        picture = _placed(text, program, study.settings[variant], symbol, variant)
        notes.append(
            f"The run has no picture for {variant}, so this passlab placed the roots anew."
        )
        if picture.slots != recorded[variant]:
            notes.append(
                f"The run recorded {recorded[variant]:.0f} slots for {variant}. "
                "Root placement has changed since, and this shows what it does now."
            )
        pictures.append(picture)
    return Explained(symbol, pictures, notes)


def _sides(usable: list[str], asked: Sequence[str], root_slots: Mapping[str, float]) -> list[str]:
    for variant in asked:
        if variant not in usable:
            raise PasslabError(
                f"--variant: no slots to show for '{variant}': {suggest(variant, usable)}"
            )
    if len(asked) > 2:
        raise PasslabError("--variant: name one variant or two")
    first, *rest = usable
    farthest = sorted(rest, key=lambda variant: -abs(root_slots[variant] - root_slots[first]))
    return list(asked) or [first, *farthest[:1]]


def _find(
    every: list[Study], function: str, experiment: str | None, program: str | None
) -> tuple[Study, str, str, list[str]]:
    _check("--experiment", experiment, [study.name for study in every])
    every = [study for study in every if experiment in (None, study.name)]
    _check("--program", program, [name for study in every for name in study.programs])
    places = []
    known: set[str] = set()
    for study in every:
        rows = study.table("functions")
        rows = rows[rows["program"] == program] if program else rows
        known.update(rows["function"].dropna().unique(), rows["source_name"].dropna().unique())
        rows = rows[(rows["function"] == function) | (rows["source_name"] == function)]
        found = dict.fromkeys(records(rows, ["program", "function"]))
        places += [(study, name, symbol) for name, symbol in found]
    if not places:
        raise PasslabError(f"no function '{function}' in this run: {suggest(function, known)}")
    study, program, symbol = places[0]
    if len(symbols := [s for where, name, s in places if (where, name) == (study, program)]) > 1:
        raise PasslabError(
            f"'{function}' names several functions; choose one of {', '.join(symbols)}"
        )
    note = f"In the experiment {study.name} and the program {program}"
    if len(places) > 1:
        note += f", the first of {len(places)} places; --experiment and --program choose another"
    return study, program, symbol, [f"{note}."]


def _check(option: str, given: str | None, valid: list[str]) -> None:
    if given is not None and given not in valid:
        raise PasslabError(f"{option}: this run has no '{given}': {suggest(given, valid)}")


def show(explained: Explained) -> None:
    print("\n".join([explained.function, *explained.notes]))
    for picture in explained.pictures:
        sizes = f"{count(picture.slots, 'slot')}, {count(len(picture.safepoints), 'safepoint')}"
        print(f"\n{picture.variant}: {sizes}\n{picture.text()}")
    if len(explained.pictures) == 2:
        before, after = explained.pictures
        print(f"\n--- {before.variant}\n+++ {after.variant}")
        lines = diff(before.ir.splitlines(), after.ir.splitlines())
        print("\n".join(line.text for line in lines) or "The IR is the same.")


def write_page(explained: Explained, output: Path) -> None:
    from passlab.report.blocks import Page
    from passlab.report.pages.function import sections
    from passlab.report.site import publishing

    subtitle = " ".join(explained.notes)
    with publishing(output, paper=True) as site:
        site.add(
            Page(".", "function", explained.function, sections(explained.pictures), (), subtitle)
        )
    print(f"Page: {output / 'index.html'}")
