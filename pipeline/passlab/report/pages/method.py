"""How each run time was judged, and where its spread comes from."""

from passlab.model import schema
from passlab.model.metrics import TIME
from passlab.report import table
from passlab.report.blocks import Block
from passlab.report.pages import common
from passlab.report.study import Study
from passlab.report.table import Headings, Table

NOTE = (
    "Builds that take turns on one core meet the same noise. The spread is the standard deviation "
    "of one round's ratio: what the machine gives a build against itself in one layout, and what "
    "new layouts add. Both come from few rounds, so they are rough."
)


def blocks(study: Study) -> list[Block]:
    rows = [
        [
            common.program_cell(study, effect.program),
            table.text(study.label(variant)),
            table.text(effect.judged_by),
            table.number(effect.samples),
            *map(table.percent, (effect.machine_spread, effect.layout_spread, effect.detectable)),
            table.text(effect.why_alone),
        ]
        for variant in study.others
        for effect in study.by_program(TIME, variant)
        if effect.judged_by in (schema.TURNS, schema.ALONE) and effect.detectable != 0  # identical
    ]
    numbers = table.numbers("Rounds", "Machine's spread", "Layouts' spread", "Found 4 times in 5")
    headings: Headings = ["Program", "Variant", "Judged by", *numbers, "Why alone"]
    return [Table("method", "Run times", headings, rows)] if rows else []
