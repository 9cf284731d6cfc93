"""Which functions get their code shown, and where it is kept."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from passlab.model import schema
from passlab.model.listings import Explained, Stored, Wanted
from passlab.report import details
from passlab.report.profiles import Profiles
from passlab.report.study import Study
from passlab.results.writer import slug
from passlab.support.errors import PasslabError
from passlab.support.files import read_text

_FOR_AN_EXPERIMENT = 60


class Page(NamedTuple):
    program: str
    function: str
    name: str
    sides: list[Wanted]


def wanted(study: Study) -> list[Page]:
    """Each program's functions that changed most in time or size, and those with slot pictures."""
    profiles = Profiles(study)
    pages: dict[tuple[str, str], Page] = {}
    each = (_of_program(study, profiles, program) for program in study.programs)
    for page in filter(None, itertools.chain(*itertools.zip_longest(*each))):
        if len(pages) < _FOR_AN_EXPERIMENT:
            pages.setdefault((page.program, page.function), page)
    pictured: dict[tuple[str, str], Page] = {}
    for (program, variant), symbols in details.wanted(study).items():
        for symbol in symbols:
            if name := profiles.source_name(program, variant, symbol):
                page = pictured.setdefault((program, symbol), Page(program, symbol, name, []))
                page.sides.append(Wanted(variant=variant, name=name, symbol=symbol))
    return list((pictured | pages).values())


def _of_program(study: Study, profiles: Profiles, program: str) -> Iterator[Page]:
    for name, variant in profiles.worth_a_page(program):
        variants = list(dict.fromkeys([study.baseline, variant]))
        symbols = {symbol for v in variants for symbol in profiles.symbols(program, v, name)}
        if sides := [home for v in variants if (home := profiles.home(program, v, name))]:
            yield Page(program, symbols.pop() if len(symbols) == 1 else name, name, sides)


def path(results_dir: Path, experiment: str) -> Path:
    return results_dir / schema.CODE_DIR / f"{slug(experiment)}.json"


def read(results_dir: Path, study: Study) -> dict[tuple[str, str], Explained]:
    if not (file := path(results_dir, study.name)).exists():
        return {}
    try:
        stored = Stored.model_validate_json(read_text(file))
    except ValidationError as error:
        raise PasslabError(f"{file} is damaged: {error.errors()[0]['msg']}") from None
    return {(f.program, f.function): f for f in stored.functions if f.program in study.programs}
