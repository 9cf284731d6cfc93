"""Finding toolchains: the install that the user named, or else one fetched from conda-forge.

The packages that decide what a toolchain makes are pinned to one build. A fetched toolchain is
renamed into place once it is complete, so it needs no lock that holds across nodes.
"""

import asyncio
import os
import platform
import re
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from passlab.support import cache
from passlab.support.cache import reads, space
from passlab.support.errors import PasslabError, ToolError, suggest
from passlab.support.files import draft_beside
from passlab.support.redaction import without_secrets

OCAML_VERSION = "5.3.0"
JULIA_VERSION = "1.12.5"

_LLVM_TOOLS = ("bin/opt", "bin/llc", "bin/llvm-link", "bin/clang")
LLVM_FILES = (*_LLVM_TOOLS, "lib/libLLVM*.so*", "lib/libclang*.so*")


@dataclass(frozen=True)
class _Recipe:
    """`landmark` is a file that any install has. `watched` holds globs of those that change when
    a user's own install is rebuilt; headers and libraries that a compiler reports need none."""

    package: str
    landmark: str
    watched: tuple[str, ...] = ()


JULIA_FILES = ("bin/julia", "lib*/**/libjulia*", "lib*/julia/sys.*")
OCAML_FILES = ("bin/ocaml*", "lib/ocaml/*", "lib/ocaml/unix/*")
_RECIPES = {
    r"ocaml": _Recipe("ocaml", "bin/ocamlopt", OCAML_FILES),
    r"flambda": _Recipe("", "bin/ocamlopt", OCAML_FILES),
    r"dune": _Recipe("ocaml-dune", "bin/dune", ("bin/dune",)),
    r"llvm(\d+)": _Recipe("llvm-tools={}", "bin/llc", LLVM_FILES),
    r"clang(\d+)": _Recipe("clang={}", "bin/clang", LLVM_FILES),
    r"llvmdev([\d.]+)": _Recipe("llvmdev={}", "include/llvm"),
    r"julia": _Recipe("julia", "bin/julia", JULIA_FILES),
    r"julia([\d.]+)": _Recipe("julia={}", "bin/julia", JULIA_FILES),
    r"boehm": _Recipe("bdw-gc", "include/gc.h"),
    r"actionlint": _Recipe("actionlint", "bin/actionlint"),
}

# Each is a name, a version and a build. Any other release stays as it was first fetched.
_PINS = {
    "ocaml": (f"ocaml {OCAML_VERSION} h4fc6dbf_6",),
    "dune": ("ocaml-dune 3.22.2 h07dfde8_0",),
    "llvm15": ("llvm-tools 15.0.7 ha7bfdaf_5", "libllvm15 15.0.7 ha7bfdaf_5"),
    "llvm22": (
        *("llvm-tools 22.1.2 hb700be7_0", "llvm-tools-22 22.1.2 h3b15d91_0"),
        "libllvm22 22.1.2 hf7376ad_0",
    ),
    "clang15": (
        *("clang 15.0.7 h39da44c_5", "clang-15 15.0.7 default_h127d8a8_5"),
        *("libclang-cpp15 15.0.7 default_h127d8a8_5", "libllvm15 15.0.7 ha7bfdaf_5"),
    ),
    "clang22": (
        *("clang 22.1.5 default_cfg_hcbb2b3e_1", "clang-22 22.1.5 default_h99862b1_1"),
        *("libclang-cpp22.1 22.1.5 default_h99862b1_1", "libllvm22 22.1.8 h474f4eb_3"),
    ),
    "julia": (f"julia {JULIA_VERSION} h1382a85_0",),
    "boehm": ("bdw-gc 8.2.12 h54a6638_0",),
}


def require_supported() -> None:
    """The pins, and so passlab, are for one platform."""
    system, machine = platform.system(), platform.machine()
    if (system, machine) != ("Linux", "x86_64"):
        raise PasslabError(f"passlab runs on x86-64 Linux only, and this is {system} on {machine}")


def variable(name: str) -> str:
    """The environment variable that points a toolchain at an existing install."""
    return "PASSLAB_" + name.upper().replace(".", "_")


def prefix(name: str) -> Path:
    """The folder that holds a toolchain's `bin`, fetching it on first use."""
    require_supported()
    if chosen := os.environ.get(variable(name)):
        folder = Path(chosen).expanduser().absolute()
        check_install(name, folder)
        return folder
    if not _recipe(name).package:
        raise PasslabError(f"conda-forge has no {name}: name your install under `toolchains:`")
    if not fetched(name):
        (cache.root() / "toolchains").mkdir(parents=True, exist_ok=True)
        with FileLock(cache.root() / "toolchains" / f"{name}.lock"):
            if not fetched(name):
                _install(name)
    folder = _place(name)
    space.use(folder)
    return folder


def fetched(name: str) -> Path | None:
    folder = _place(name)
    is_whole = (folder / ".complete").exists() and (folder / _recipe(name).landmark).exists()
    return folder if is_whole else None


def identity(name: str) -> object:
    """A JSON value for the exact build of a toolchain, which this fetches if need be."""
    folder = prefix(name)
    if reads.state(reads.variable(variable(name))) and os.environ[variable(name)]:
        return [reads.state(reads.ages(folder, files)) for files in _recipe(name).watched]
    reads.state(reads.listing(folder / "conda-meta", "*.json"))
    return _packages(folder)


def describe(name: str) -> str:
    """What tells this build of a toolchain from any other, for people."""
    mark = cache.digest(identity(name))[:12]
    if os.environ.get(variable(name)):
        return f"own install {mark}"
    package = _recipe(name).package.partition("=")[0]
    build = next(one for one in _packages(prefix(name)) if one.rsplit("-", 2)[0] == package)
    return f"conda-forge {build}, packages {mark}"


def check_install(name: str, folder: Path) -> None:
    landmark = _recipe(name).landmark
    if not (folder / landmark).exists():
        raise PasslabError(f"{folder} is not an install of {name}: it has no {landmark}")


def _recipe(name: str) -> _Recipe:
    for pattern, recipe in _RECIPES.items():
        if match := re.fullmatch(pattern, name):
            return _Recipe(recipe.package.format(*match.groups()), recipe.landmark, recipe.watched)
    hint = suggest(name, [*_PINS, "flambda"])
    raise PasslabError(f"'{name}' is not a toolchain that passlab can fetch: {hint}")


def _packages(folder: Path) -> list[str]:
    return sorted(record.stem for record in (folder / "conda-meta").glob("*.json"))


def _place(name: str) -> Path:
    """Another passlab that shares the cache may have other pins, and its install stays."""
    folder, pins = cache.root() / "toolchains" / name, _PINS.get(name, ())
    apart = folder.with_name(f"{name}-{cache.digest(pins)[:8]}")
    records = (folder / "conda-meta" / f"{pin.replace(' ', '-')}.json" for pin in pins)
    is_anothers = (folder / ".complete").exists() and not all(map(Path.exists, records))
    return apart if is_anothers or apart.exists() else folder


def _install(name: str) -> None:
    folder = _place(name)
    with draft_beside(folder) as scratch:
        pinned = [pin.replace(" ", " ==", 1) for pin in _PINS.get(name, ())]
        _fetch(name, pinned or [_recipe(name).package], scratch, folder)
        (scratch / ".complete").touch()
        if not fetched(name):
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):  # another node was first
                scratch.rename(folder)
    check_install(name, folder)


def _fetch(name: str, specs: list[str], scratch: Path, folder: Path) -> None:
    import rattler

    from passlab.support import mirrors

    downloads = cache.root() / "downloads"
    packages = downloads / "packages"
    space.use(downloads)

    async def install(route: str, channel: str, client: rattler.Client) -> None:
        records = await rattler.solve(
            [channel],
            specs,
            gateway=rattler.Gateway(downloads / "index" / cache.digest(route)[:8], client=client),
            virtual_packages=rattler.VirtualPackage.detect(),
            channel_relations="disabled",
        )
        megabytes = sum(record.size or 0 for record in records) / 1e6
        print(f"  {len(records)} packages, {megabytes:.0f} MB", file=sys.stderr)
        await rattler.install(
            records, scratch, packages, client=client, alternative_target_prefix=folder
        )

    print(f"Fetching {specs[0]} from conda-forge into {folder}", file=sys.stderr)
    failures = ""
    try:
        for route, channel, client in mirrors.routes():
            try:
                return asyncio.run(install(route, channel, client))
            except Exception as error:  # rattler's errors share no narrower base class
                failures += f"Tried {route}: {str(error).strip()}\n"
    except Exception as error:
        failures += f"A mirror or proxy setting cannot be used: {error}\n"
    raise ToolError(
        f"{name} could not be fetched from conda-forge.\n{without_secrets(failures)}"
        f"To use an existing install, set {variable(name)} to the folder that holds its bin/, "
        "or name that folder under `toolchains:` in the config.\n"
        "Or run `passlab fetch` on a machine with a network, and share its cache "
        "(PASSLAB_CACHE) under the same path.",
        transient=True,
    )
