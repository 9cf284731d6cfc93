"""Completes a results folder with its effects, which rest on nothing but what it stores."""

from pathlib import Path

from passlab.analysis.effects import effect_rows
from passlab.results.reader import read_manifest, read_table
from passlab.results.writer import write_table


def conclude(folder: Path) -> None:
    """A comparison's effects are the gate's own, so its report and exit status cannot disagree."""
    manifest = read_manifest(folder)
    samples, builds = (read_table(folder, name, manifest) for name in ("samples", "builds"))
    write_table(folder, "effects", manifest, effect_rows(samples, builds, manifest))
