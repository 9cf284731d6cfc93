"""`passlab clean`: what the cache and earlier runs hold. It frees only what an option names."""

from pathlib import Path
from typing import Annotated

import typer
from filelock import FileLock, Timeout
from rich.filesize import decimal

from passlab.experiment import config
from passlab.support import cache, trees
from passlab.support.cache import space
from passlab.support.errors import PasslabError
from passlab.workflow import earlier, layout

_HOLDS = {
    "stages": "cached build stages",
    "toolchains": "fetched toolchains",
    "downloads": "the packages that toolchains were made from",
    "archives": "the fetched sources of programs",
    "builds": "the executables of the results folder",
    "measurements": "kept measurements, and the rounds of interrupted ones",
    "runs": "the tables of replaced runs",
}


def _free(part: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(f"--{part}", help=f"Free {_HOLDS[part]}.")
    return option


def command(
    results: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="The results folder, if not the config's.")
    ] = None,
    stages: Annotated[bool, _free("stages")] = False,
    toolchains: Annotated[bool, _free("toolchains")] = False,
    downloads: Annotated[bool, _free("downloads")] = False,
    archives: Annotated[bool, _free("archives")] = False,
    builds: Annotated[bool, _free("builds")] = False,
    measurements: Annotated[bool, _free("measurements")] = False,
    runs: Annotated[bool, _free("runs")] = False,
) -> None:
    """Show what the cache and earlier runs hold, or free the parts that options name."""
    if results and not (results / layout.INDEX).is_file():
        raise PasslabError(f"{results} is not a folder that `passlab run` wrote")
    results = results or _results_here()
    wishes = (stages, toolchains, downloads, archives, builds, measurements, runs)
    chosen = [part for part, wish in zip(_HOLDS, wishes, strict=True) if wish]
    if not chosen:
        print(f"Cache: {cache.root()}, whose stages are kept under {decimal(space.limit())}")
        print(f"Results: {results}")
        for part, what in _HOLDS.items():
            print(f"  {decimal(_size(part, results)):>9}  --{part:<13} {what}")
        print("Nothing was removed; name a part to free it.")
    for part in chosen:
        before = _size(part, results)
        _remove(part, results)
        left = _size(part, results)
        spared = f"; {decimal(left)} is in use" if any(map(space.is_in_use, _cached(part))) else ""
        print(f"Freed {decimal(max(0, before - left))} of {_HOLDS[part]}{spared}")


def _results_here() -> Path:
    if not Path(config.CONFIG_FILE).is_file():
        return config.Config().results
    project = config.load(Path.cwd())
    return project.path(project.config.results)


def _cached(part: str) -> list[Path]:
    patterns = {"stages": "stages/*/*", "toolchains": "toolchains/*/", "downloads": "downloads"}
    patterns["archives"] = "archives/*/"
    patterns["measurements"] = "compare/*/"  # interrupted comparisons
    return sorted(cache.root().glob(patterns[part])) if part in patterns else []


def _ours(part: str, results: Path) -> list[Path]:
    work = results / layout.WORK
    own = {
        "builds": [work / "build"],
        "measurements": [work / "measure", work / "julia", results / layout.KEPT],
        "runs": earlier.runs(results),
    }
    return own.get(part, []) if (results / layout.INDEX).is_file() else []


def _size(part: str, results: Path) -> int:
    return space.size_of(*_cached(part), *_ours(part, results))


def _remove(part: str, results: Path) -> None:
    try:
        for path in _ours(part, results):
            with FileLock(results / layout.LOCK, timeout=2):
                trees.remove(path)
    except Timeout:
        raise PasslabError(f"a run is writing to {results}") from None
    for path in _cached(part):
        space.remove(path)
