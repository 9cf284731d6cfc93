"""Finding toolchains: the install that the user named, or else one fetched from conda-forge.

A fetched toolchain is used only after its install has run to its end.
"""

import asyncio
import os
import re
import shutil
import sys
from pathlib import Path

from filelock import FileLock

from passlab import cache, target
from passlab.errors import PasslabError, ToolError, suggest

OCAML_VERSION = "5.3.0"
JULIA_VERSION = "1.12.5"

# A toolchain's name, the packages that make it, and a file that any install of it has.
_RECIPES = (
    (r"ocaml", [f"ocaml={OCAML_VERSION}"], "bin/ocamlopt"),
    (r"llvm(\d+)", ["llvm-tools={}"], "bin/llc"),
    (r"clang(\d+)", ["clang={}"], "bin/clang"),
    (r"llvmdev([\d.]+)", ["llvmdev={}"], "include/llvm"),
    (r"julia", [f"julia={JULIA_VERSION}"], "bin/julia"),
    (r"julia([\d.]+)", ["julia={}"], "bin/julia"),
    (r"boehm", ["bdw-gc=8.2"], "include/gc.h"),
    (r"actionlint", ["actionlint"], "bin/actionlint"),
)


def variable(name: str) -> str:
    """The environment variable that points a toolchain at an existing install."""
    return "PASSLAB_" + name.upper().replace(".", "_")


def prefix(name: str) -> Path:
    """The folder that holds a toolchain's `bin`, fetching it on first use."""
    target.require_supported()
    specs, _ = _recipe(name)
    if chosen := os.environ.get(variable(name)):
        folder = Path(chosen).expanduser().absolute()
        check_install(name, folder)
        return folder
    folder = cache.root() / "toolchains" / name
    complete = folder / ".complete"
    if not complete.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / f"{name}.lock"):
            if not complete.exists():
                shutil.rmtree(folder, ignore_errors=True)
                _fetch(name, specs, folder)
                complete.touch()
    return folder


def check_install(name: str, folder: Path) -> None:
    _, landmark = _recipe(name)
    if not (folder / landmark).exists():
        raise PasslabError(f"{folder} is not an install of {name}: it has no {landmark}")


def _recipe(name: str) -> tuple[list[str], str]:
    for pattern, specs, landmark in _RECIPES:
        if match := re.fullmatch(pattern, name):
            return [spec.format(*match.groups()) for spec in specs], landmark
    hint = suggest(name, ["ocaml", "llvm15", "llvm22", "clang15", "clang22", "julia", "boehm"])
    raise PasslabError(f"'{name}' is not a toolchain that passlab can fetch: {hint}")


def _fetch(name: str, specs: list[str], folder: Path) -> None:
    import rattler

    downloads = cache.root() / "downloads"

    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        megabytes = sum(record.size or 0 for record in records) / 1e6
        print(f"  {len(records)} packages, {megabytes:.0f} MB", file=sys.stderr)
        await rattler.install(records, folder, cache_dir=downloads / "packages")

    print(f"Fetching {' '.join(specs)} from conda-forge into {folder}", file=sys.stderr)
    try:
        asyncio.run(install())
    except Exception as error:  # rattler's errors share no narrower base class
        raise ToolError(
            f"{name} could not be fetched from conda-forge: {str(error).strip()}\n"
            f"To use an existing install, set {variable(name)} to the folder that holds its bin/, "
            "or name that folder under `toolchains:` in the config.\n"
            "Or run `passlab fetch` on a machine with a network, and share its cache "
            "(PASSLAB_CACHE) under the same path.",
            transient=True,
        ) from None
