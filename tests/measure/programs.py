"""Small real programs for the measuring tests."""

import subprocess

from passlab.model.runs import Subject


def compiled(folder, name, source, *flags):
    (folder / f"{name}.c").write_text(source)
    subprocess.run(["cc", "-O1", *flags, "-o", name, f"{name}.c"], cwd=folder, check=True)
    return folder / name


def shell(name, script, **options):
    return Subject(name, command=("sh", "-c", script), **{"build_id": name, **options})
