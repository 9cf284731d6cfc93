"""What the planner hands to the build, tables and report jobs, as the JSON in their folders."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from passlab.experiment.plan import Recipe


class BuildJob(BaseModel):
    recipe: Recipe
    fingerprint: str


class Entry(BaseModel):
    """One row of the builds table, and the records that hold its results."""

    experiment: str
    program: str
    variant: str
    settings: dict[str, str]
    columns: dict[str, str]
    built: str
    measured: str | None


class TablesJob(BaseModel):
    """`outline` is the part of the manifest that the plan decides."""

    folder: Path
    outline: dict[str, Any]
    entries: list[Entry]
    harvests: dict[str, str]


class ReportJob(BaseModel):
    history: Path | None


class Reported(BaseModel):
    """The report job's record."""

    headlines: str


class Tabulated(BaseModel):
    """The tables job's record: for each failure, a line that says what failed and names its log."""

    failures: list[str]
    warnings: list[str] = []
