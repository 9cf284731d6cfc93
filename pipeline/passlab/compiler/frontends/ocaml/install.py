"""The OCaml installs in use: where they are, and running their tools.

`toolchain` is "ocaml", which passlab compiles with, or the user's "flambda", which is only a peer.
"""

import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from passlab.support import cache, toolchains
from passlab.support.errors import PasslabError
from passlab.support.process import run_tool

OURS, FLAMBDA = "ocaml", "flambda"


def library(toolchain: str = OURS) -> Path:
    return toolchains.prefix(toolchain) / "lib" / "ocaml"


def run(
    argv: Sequence[str | Path],
    subject: str | Path,
    cwd: Path | None = None,
    toolchain: str = OURS,
    env: Mapping[str, str] | None = None,
) -> str:
    """The standard output of a tool, run with the install first on the path."""
    path = [str(toolchains.prefix(toolchain) / "bin"), os.environ.get("PATH", "")]
    own = {"OCAMLLIB": str(library(toolchain)), "OCAMLPARAM": "_", "PATH": os.pathsep.join(path)}
    return run_tool(argv, stage="ocaml", subject=subject, cwd=cwd, env=own | dict(env or {})).stdout


def identity(toolchain: str = OURS) -> str:
    """A digest of the install. Ours must be the one version whose Lambda we read."""
    build = cache.digest(toolchains.identity(toolchain))
    config, prefix = _config(toolchain, build), toolchains.prefix(toolchain)
    if toolchain == OURS and config["version"] != toolchains.OCAML_VERSION:
        needed = toolchains.OCAML_VERSION
        raise PasslabError(f"{prefix} holds OCaml {config['version']}; passlab needs {needed}")
    if toolchain == FLAMBDA and config["flambda"] != "true":
        raise PasslabError(f"{prefix} holds an OCaml that was not built with --enable-flambda")
    return build


@functools.cache
def _config(toolchain: str, build: str) -> dict[str, str]:
    lines = run(["ocamlopt", "-config"], "ocamlopt", toolchain=toolchain).splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def configuration(toolchain: str = OURS) -> dict[str, str]:
    """How this `ocamlopt` was built, where that decides how fast its programs run."""
    config = _config(toolchain, identity(toolchain))
    return {
        "version": config["version"],
        "flambda": "yes" if config["flambda"] == "true" else "no",
        "frame_pointers": "yes" if config.get("with_frame_pointers") == "true" else "no",
        "huge_pages": "not asked for",
    }
