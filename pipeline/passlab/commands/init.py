"""`passlab init`: a project to start from. It never replaces a file."""

from pathlib import Path
from typing import Annotated

import typer

from passlab.support.files import write_atomic
from passlab.workflow import starter

_COPIED = ("Snakefile", "config.yaml", "profiles", "bench")
_IGNORED = "/.snakemake/\n/results/\n__pycache__/\n"


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The project's folder.")],
    github: Annotated[
        bool, typer.Option("--github", help="Also write a GitHub Actions workflow.")
    ] = False,
) -> None:
    """Write a config, a sample corpus and Snakemake profiles to start from."""
    files = _starter_files() | {Path(".gitignore"): _IGNORED.encode()}
    if github:
        from passlab.workflow import ci_template

        files[Path(".github/workflows/passlab.yml")] = ci_template.workflow().encode()
    if (folder / "config.yaml").exists():
        # An existing project has a corpus of its own.
        files = {name: content for name, content in files.items() if name.parts[0] != "bench"}
    for name, content in files.items():
        if not (folder / name).exists():
            write_atomic(folder / name, content)
        elif (folder / name).read_bytes() != content:
            print(f"Kept your {folder / name}")
    print(f"{folder} is ready: run `passlab run` there.")


def _starter_files() -> dict[Path, bytes]:
    home = starter()
    paths = (path for name in _COPIED for path in [home / name, *sorted((home / name).rglob("*"))])
    return {path.relative_to(home): path.read_bytes() for path in paths if path.is_file()}
