"""Small real programs for the measuring tests."""

import subprocess

from passlab.analysis.looks import Referee
from passlab.measure import interleave
from passlab.model.runs import Subject


def measure(spec, experiments, sampling, *more, **options):
    return interleave.measure(spec, experiments, sampling, Referee(sampling), *more, **options)


def compiled(folder, name, source, *flags):
    (folder / f"{name}.c").write_text(source)
    subprocess.run(["cc", "-O1", *flags, "-o", name, f"{name}.c"], cwd=folder, check=True)
    return folder / name


def shell(name, script, **options):
    return Subject(name, command=("sh", "-c", script), **{"build_id": name, **options})
