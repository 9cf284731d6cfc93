"""A program's page: its raw samples, the functions that changed, its symbols and its commands."""

from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path

import pandas as pd

from passlab.model import schema
from passlab.model.listings import Explained
from passlab.model.metrics import COMPILER
from passlab.report import table
from passlab.report.blocks import Block, Listing, Page, Section
from passlab.report.pages import common, profile
from passlab.report.pages.collector import Collector
from passlab.report.plots import times
from passlab.report.profiles import Profiles
from passlab.report.study import Study, records
from passlab.report.table import Heading, Headings, Table
from passlab.report.wording import sentence_case

_MOST_FUNCTIONS = 10


class _ByProgram:
    """A table split once, so that a program's rows cost no pass over the others'."""

    def __init__(self, whole: pd.DataFrame) -> None:
        self._whole = whole
        self._positions = whole.groupby("program", sort=False).indices

    def __getitem__(self, program: str) -> pd.DataFrame:
        return self._whole.iloc[self._positions.get(program, [])]


def pages(
    study: Study,
    pictures: Iterable[tuple[str, str]],
    explained: Mapping[tuple[str, str], Explained],
    results_dir: Path,
) -> Iterator[Page]:
    pictured, profiles = set(pictures), Profiles(study)
    collector = Collector(study)
    paged = {*pictured, *explained}
    folders: dict[str, dict[str, str]] = {program: {} for program in study.programs}
    for (program, function), one in explained.items():
        folders[program][one.name] = study.function_folder(program, function)
    samples, builds, symbols = (
        _ByProgram(study.table(n)) for n in ("samples", "builds", "symbols")
    )
    changes, failures = _ByProgram(study.changes), _ByProgram(study.failures)
    functions, trail = _ByProgram(study.table("functions")), common.trail(study)
    for program in study.programs:
        plot = times.run_order(study, samples[program])
        measured, exact = (common.summary(study, exact=e, program=program) for e in (False, True))
        most = _most_changed(changes[program], pictured)
        sections = [
            Section("Failures", list(common.failures(study, failures[program], results_dir))),
            Section("Samples", [*measured, *common.beside(study, plot)]),
            Section(
                "Profile", profile.blocks(study, profiles, program, folders[program]), profile.NOTE
            ),
            Section("Collector", collector.blocks(program)),
            Section("Frames", common.frames(study, most, changes[program], paged)),
            Section("Code", _code(study, functions[program], folders[program])),
            Section("Exact metrics", exact)
            if measured or exact
            else Section("Values", _values(study, program)),
            Section("Symbols", _symbols(study, symbols[program])),
            Section("Build and run it again", _commands(study, builds[program])),
        ]
        yield Page(study.program_folder(program), "program", study.label(program), sections, trail)


def _most_changed(changes: pd.DataFrame, pictured: Container[tuple[str, str]]) -> pd.DataFrame:
    """The first functions overall, the first of the program's own, and any with a page."""
    first = [*changes.index[:_MOST_FUNCTIONS], *changes.index[changes["own"]][:_MOST_FUNCTIONS]]
    has_page = [key in pictured for key in records(changes, ["program", "function"])]
    return changes[pd.Series(has_page, changes.index, dtype=bool) | changes.index.isin(first)]


def _code(study: Study, functions: pd.DataFrame, pages: Mapping[str, str]) -> list[Table]:
    """The functions whose size differs most between the variants, or else the largest."""
    sized = functions.dropna(subset="code_bytes")
    if sized.empty:
        return []
    variants = [variant for variant in study.variants if variant in set(sized["variant"])]
    sized = sized.assign(name=sized["source_name"].fillna(sized["function"]))
    sizes = sized.groupby(["name", "variant"])["code_bytes"].sum().unstack()[variants]
    sizes = sizes.astype("float64")
    largest = sizes.max(axis="columns")
    spread = largest - sizes.fillna(0).min(axis="columns")
    ranked = spread[spread > 0] if spread.any() else largest
    rows = [
        [
            table.text(name, pages.get(name, "")),
            *(table.number(size, "code_bytes") for size in sizes.loc[name].to_numpy()),
        ]
        for name in ranked.nlargest(_MOST_FUNCTIONS).index
    ]
    headings: Headings = [Heading("Function", "code"), *table.numbers(*map(study.label, variants))]
    title = "Functions whose size changed most" if spread.any() else "The largest functions"
    note = "A dash is a function that was inlined or removed. " * bool(sizes.isna().any(axis=None))
    return [Table("code", title, headings, rows, f"{note}All of them are in functions.csv.")]


def _values(study: Study, program: str) -> list[Table]:
    """For a program with nothing to compare."""
    variants = [variant for variant in study.variants if (program, variant) in study.values.index]
    if not variants:
        return []
    values = study.values.loc[[(program, variant) for variant in variants]]
    once = [name for name, row in study.figures.items() if row.group == COMPILER]
    rows = [
        [
            table.text(study.metric_label(column), aside="one sample" * (column in once)),
            *(table.number(value, column) for value in values[column]),
        ]
        for column in values.dropna(axis="columns", how="all").columns
    ]
    headings: Headings = ["Metric", *table.numbers(*map(study.label, variants))]
    return [Table("values", "Values", headings, rows)]


def _symbols(study: Study, symbols: pd.DataFrame) -> list[Block]:
    """For the first variant of each policy."""
    if symbols.empty:
        return []
    present = set(symbols["variant"].unique())
    of_policy: dict[str | None, str] = {}
    for variant in filter(present.__contains__, study.variants):
        of_policy.setdefault(study.settings[variant].get("internalize"), variant)
    variants = list(of_policy.values())
    symbols = symbols.loc[symbols["variant"].isin(variants), ["symbol", "variant", "fate"]]
    fates = symbols.groupby(["symbol", "variant"])["fate"].first().unstack()[variants].fillna("")
    counts = [
        [table.text(study.label(v)), *(table.number((fates[v] == f).sum()) for f in schema.FATES)]
        for v in variants
    ]
    numbers = table.numbers(*map(sentence_case, schema.FATES))
    kept = [
        Listing(f"Kept by {study.label(v)}", "\n".join(fates.index[fates[v] == "kept"]), open=False)
        for v in variants
    ]
    headings: Headings = [
        Heading("Symbol", "code"),
        *(Heading(study.label(v), "choice") for v in variants),
    ]
    every = [list(map(table.text, row)) for row in fates.itertuples()]
    return [
        Table("symbol-counts", "What became of the symbols", ["Variant", *numbers], counts),
        *kept,
        Table("symbols", "Every symbol", headings, every),
    ]


def _commands(study: Study, builds: pd.DataFrame) -> list[Block]:
    return [
        Listing(study.label(variant), "\n".join(filter(None, commands)), open=len(builds) <= 4)
        for variant, *commands in records(builds, ["variant", "build_command", "run_command"])
        if any(commands)
    ]
