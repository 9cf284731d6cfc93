"""The OCaml install in use: where it is, and running its tools."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path

from passlab.support import cache, toolchains
from passlab.support.errors import PasslabError
from passlab.support.process import run_tool


def library() -> Path:
    return toolchains.prefix("ocaml") / "lib" / "ocaml"


def run(argv: Sequence[str | Path], subject: str | Path, cwd: Path | None = None) -> str:
    """The standard output of a tool, run with the install first on the path."""
    env = {
        "OCAMLLIB": str(library()),
        "OCAMLPARAM": "_",
        "PATH": f"{toolchains.prefix('ocaml') / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}",
    }
    return run_tool(argv, stage="ocaml", subject=subject, cwd=cwd, env=env).stdout


def identity() -> str:
    """A digest of the install, which must be the one version whose Lambda we read."""
    build = cache.digest(toolchains.identity("ocaml"))
    _check_version(toolchains.prefix("ocaml"), build)
    return build


@functools.cache
def _check_version(prefix: Path, build: str) -> None:
    version = run(["ocamlopt", "-version"], prefix).strip()
    if version != toolchains.OCAML_VERSION:
        raise PasslabError(
            f"{prefix} holds OCaml {version}; passlab needs {toolchains.OCAML_VERSION}"
        )


def configuration() -> dict[str, str]:
    """How this `ocamlopt` was built, where that decides how fast its programs run."""
    lines = run(["ocamlopt", "-config"], "ocamlopt").splitlines()
    config = {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
    return {
        "version": config["version"],
        "flambda": "yes" if config["flambda"] == "true" else "no",
        "frame_pointers": "yes" if config["with_frame_pointers"] == "true" else "no",
        "huge_pages": "not asked for",
    }
