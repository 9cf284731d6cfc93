"""Typical values, for showing beside the effects. They have no intervals and decide nothing."""

import pandas as pd

from passlab.model import schema
from passlab.model.metrics import FIGURES
from passlab.results.reader import Results


def values(results: Results, experiment: str) -> pd.DataFrame:
    """By program and variant, for builds that worked: their figures, and medians of samples."""
    keys, names = ["program", "variant"], FIGURES | schema.metrics(results.manifest)
    builds, samples = (results.of(experiment, table) for table in ("builds", "samples"))
    built = builds[builds["status"] == schema.OK].set_index(keys)
    static = built[[name for name in names if name in built]].astype("float64")
    timed = [name for name in names if name in samples and name not in built]
    medians = samples.groupby(keys)[timed].median().astype("float64")
    return static.join(medians).dropna(axis="columns", how="all")
