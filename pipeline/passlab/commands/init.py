"""`passlab init`: a project to start from. It never replaces a file."""

import importlib.metadata
import json
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from passlab.support.files import read_text, write_atomic
from passlab.workflow import RULES, starter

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
        files[Path(".github/workflows/passlab.yml")] = ci_workflow().encode()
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


def ci_workflow(source: str | None = None) -> str:
    """The workflow, installing passlab from `source` or else from where this copy came."""
    text = read_text(Path(RULES).with_name("ci_template.yml"))
    chosen = _origin() if source is None else source
    return text.replace('PASSLAB_SOURCE: ""', f"PASSLAB_SOURCE: {json.dumps(chosen)}")


def _origin() -> str:
    """The git URL and commit of this install, without credentials; empty if it has none."""
    installed = importlib.metadata.distribution("passlab")
    record = json.loads(installed.read_text("direct_url.json") or "{}")
    url, vcs = urlsplit(record.get("url", "")), record.get("vcs_info", {})
    if url.scheme != "https" or vcs.get("vcs") != "git":
        return ""
    return f"git+https://{url.netloc.rpartition('@')[2]}{url.path}@{vcs['commit_id']}"
