"""Keeps the code that the report will show, while the builds are still there to read it from."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from passlab.experiment.listings import Reader
from passlab.model import schema
from passlab.model.cells import Built, Cell
from passlab.model.listings import Explained, Listing, Stored, Wanted
from passlab.report import code
from passlab.report.study import studies
from passlab.results.reader import load
from passlab.support import trees
from passlab.support.files import read_text, write_atomic

_READERS = 2  # each holds a program's IR


def store(results: Path, cells: Sequence[Cell]) -> None:
    builds = {cell.key: cell.build for cell in cells if cell.subject.spec}
    pages = {study.name: code.wanted(study) for study in studies(load(results))}
    asked: dict[str, set[Wanted]] = defaultdict(set)
    for experiment, page in ((name, page) for name, own in pages.items() for page in own):
        for side in page.sides:
            if build := builds.get((experiment, page.program, side.variant)):
                asked[build].add(side)

    with ProcessPoolExecutor(_READERS, get_context("fork")) as pool:
        read = pool.map(partial(_read, results), asked, asked.values())
        found = dict(zip(asked, read, strict=True))
    trees.remove(results / schema.CODE_DIR)
    for experiment, own in pages.items():
        functions = []
        for program, function, name, sides in own:
            homes = ((builds.get((experiment, program, side.variant)), side) for side in sides)
            listings = [found[build][side] for build, side in homes if build]
            if any(listing.ir or listing.assembly for listing in listings):
                functions.append(
                    Explained(program=program, function=function, name=name, listings=listings)
                )
        write_atomic(code.path(results, experiment), Stored(functions=functions).model_dump_json())


def _read(results: Path, build: str, sides: set[Wanted]) -> dict[Wanted, Listing]:
    reader = Reader((results / build).parent, Built.model_validate_json(read_text(results / build)))
    return {side: reader.listing(side) for side in sides}
