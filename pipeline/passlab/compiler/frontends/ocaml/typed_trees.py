"""From what dune linked to the Lambda of each unit, installed libraries' among them."""

import itertools
import json
import shlex
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from passlab.compiler.frontends.ocaml import dune, exporter, install, sources
from passlab.support import activity
from passlab.support.errors import PasslabError


def export(project: Path, executable: str | None, flags: Sequence[str]) -> exporter.Exported:
    built = dune.build(project, executable, flags)
    home, words = built.folder, built.link
    compiled = [word for word in words if word.endswith((".cmx", ".cmxa"))]
    everything = ["-linkall"] * ("-linkall" in words)
    linked = json.loads(exporter.run([*everything, "link", *compiled], project, home))
    folders = [*dict.fromkeys(str(Path(file).parent) for file in compiled), *_after(words, "-I")]
    options = [*sources.checked_flags(flags), *(w for folder in folders for w in ("-I", folder))]
    trees = {
        unit: _typed_tree(unit, home / file)
        for unit, file in linked["units"]
        if not (
            _is_toolchains(home / file) and unit in (*exporter.OUR_LIBRARIES, *exporter.THREADS)
        )
    }
    with ThreadPoolExecutor(activity.jobs()) as pool:
        made = pool.map(
            lambda tree: exporter.export_typed_tree(tree, options, home), trees.values()
        )
        units = dict(zip(trees, made, strict=True))
    given = (part for flag in ("-ccopt", "-cclib") for part in _after(words, flag))
    c_words = [word for word in words if word.endswith((".o", ".a"))]
    c_words += (word for part in [*linked["c"], *given] for word in shlex.split(part))
    places = [*(home / folder for folder in folders), install.library(), install.library().parent]
    return exporter.Exported(units, linking=[_found(word, home, places) for word in c_words])


def _after(words: Sequence[str], flag: str) -> Iterator[str]:
    return (value for word, value in itertools.pairwise(words) if word == flag)


def _is_toolchains(file: Path) -> bool:
    return file.resolve().is_relative_to(install.library().resolve())


def _typed_tree(unit: str, compiled: Path) -> Path:
    """It lies beside the unit's .cmx file, or the library's, or among that one's parts."""
    for folder in (compiled.parent, compiled.parent / f".{compiled.stem}.objs" / "native"):
        for stem in (sources.file_stem(unit), unit):
            if (tree := folder / f"{stem}.cmt").is_file():
                return tree
    raise PasslabError(
        f"{compiled} has the module {unit}, but no {sources.file_stem(unit)}.cmt lies beside it. "
        "Install that library with its typed trees, as dune does, or put its sources in the project"
    )


def _found(word: str, home: Path, places: Sequence[Path]) -> str:
    """A word for the C linker, with the file's path if it names one that only OCaml would find."""
    if word == "-lthreadsnat":
        return "-pthread"
    if word.startswith("-l"):
        files = (place / f"lib{word[2:]}{suffix}" for place in places for suffix in (".so", ".a"))
        return str(next(filter(Path.is_file, files), word))
    return word if word.startswith("-") or not (home / word).is_file() else str(home / word)
