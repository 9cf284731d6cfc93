"""Has dune build a copy of a project with `ocamlopt`, and reads what it linked.

That gives the peer's executable, and the typed trees from which passlab's is made. They are the
native compiler's, so they have been through every generator, preprocessor and flag.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from passlab.compiler.frontends.ocaml import install, sources
from passlab.model import contents
from passlab.support import cache, toolchains, trees
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, ToolError, suggest
from passlab.support.process import MESSAGE_CHARACTERS

ROOTS = ("dune-workspace", "dune-project")
_NOT_READ = ("_build", "_opam", "bench.yaml")
_EXPECTED = re.compile(r"expected(?:\.[^./]+)?\.txt")
_OPTIONS = ("--root", ".", "--profile", "release", "--no-config", "--no-print-directory")
# Packages that only older OCamls need. An opam switch has them, empty, and the toolchain does not.
_SHIMS = ("bytes", "seq", "stdlib-shims", "uchar")
_WITH_VALUE = ("-open", "-w", "-warn-error", "-alert", "-inline")

Sexp = str | list["Sexp"]


@dataclass(frozen=True)
class Built:
    """`link` is ocamlopt's arguments, and their paths start at `folder`."""

    folder: Path
    executable: Path
    link: list[str]


def project_of(files: Sequence[Path]) -> Path | None:
    """The folder of the dune project that these sources stand for, if they do."""
    projects = [file for file in files if file.name in ROOTS]
    if projects and len(files) > 1:
        raise PasslabError(f"{projects[0]}: dune finds its own files, so name no other source")
    return projects[0].parent if projects else None


def root_in(folder: Path) -> Path | None:
    """The file that makes a folder the root of a project."""
    return next(filter(Path.is_file, (folder / name for name in ROOTS)), None)


def advice(folder: Path) -> str:
    """For someone who named a `dune` file, or the folder that it is in."""
    root = next(filter(None, map(root_in, (folder, *folder.parents))), None)
    return f"dune builds whole projects, so name {root or 'the dune-project of this one'}"


def _contents(project: Path) -> contents.Contents:
    expected = (path.name for path in project.iterdir() if _EXPECTED.fullmatch(path.name))
    return contents.of_folder(project, without=[*_NOT_READ, *expected])


def files_of(project: Path) -> list[Path]:
    return [project / name for name in _contents(project).files]


def build(
    project: Path, executable: str | None, flags: Sequence[str], toolchain: str = install.OURS
) -> Built:
    """`executable` is a target such as bin/main.exe, or else the project's only one is taken."""
    listed = _contents(project)
    env = {"OCAMLPARAM": parameters(flags), "DUNE_CACHE": "disabled", "DUNE_SANDBOX": "none"}

    def produce(folder: Path) -> None:
        listed.copy_to(project, folder / "project")
        for name in _SHIMS:
            (folder / "shims" / name).mkdir(parents=True)
            (folder / "shims" / name / "META").touch()
        path = {"OCAMLPATH": os.pathsep.join([*_library_path(), str(folder / "shims")])}

        def dune(*words: str) -> str:
            argv = [str(toolchains.prefix("dune") / "bin" / "dune"), *words, *_OPTIONS]
            try:
                return install.run(argv, project, folder / "project", toolchain, env | path)
            except ToolError as error:
                if error.transient:
                    raise
                said = error.output.strip()[:MESSAGE_CHARACTERS]
                said = re.sub(r'File "(?!/)', lambda _: f'File "{project}/', said)
                hint = "\nInstalled libraries are found through OCAMLPATH." * ('Library "' in said)
                raise PasslabError(f"dune cannot build {project}:\n{said}{hint}") from None

        def describe(*words: str) -> Sexp:
            return _parsed(dune("describe", *words, "--format", "csexp").encode())

        built = _executables(describe("workspace", "--lang", "0.1"), describe("external-lib-deps"))
        is_clear = executable or len(built) < 2
        public = built if is_clear else _installed(describe("package-entries"))
        target = _chosen(project, executable, built, public)
        # Each run of dune deletes what it finds of the files that we alone asked ocamlopt for.
        trees.remove(made := folder / "project" / "_build")
        dune("build", f"./{target}")
        shutil.copytree(made / "default", folder / "built", symlinks=True, copy_function=os.link)
        rule = dune("rules", "--makefile", f"./{target}").replace("\\\n", " ")
        words = shlex.split(rule.partition("\n\t")[2])
        start = next((i for i, w in enumerate(words) if Path(w).name.startswith("ocamlopt")), None)
        if start is None:
            raise PasslabError(f"{project}: {target} is only bytecode; add `exe` to its `modes`")
        (folder / "link.json").write_text(json.dumps([target, words[start + 1 :]]))
        trees.remove(folder / "project")

    files = [(name, reads.content(project / name)) for name in listed.files]
    tools = [install.identity(toolchain), toolchains.identity("dune"), _outside(toolchain)]
    key = [files, listed.shape(), executable, env, tools, cache.code_digest(__name__)]
    folder = cache.cached("dune", key, produce)
    target, link = json.loads((folder / "link.json").read_text())
    return Built(folder / "built", folder / "built" / target, link)


def _library_path() -> list[str]:
    given = filter(None, os.environ.get("OCAMLPATH", "").split(os.pathsep))
    return [str(Path(folder).absolute()) for folder in given]


def _outside(toolchain: str) -> list[str]:
    """The state of the installed libraries, and of the generator that dune finds on the path."""
    folders = _library_path()
    if os.environ.get(toolchains.variable(toolchain)):
        folders.append(str(install.library(toolchain).parent))
    named = [reads.variable("OCAMLPATH"), reads.command("menhir")]
    return list(map(reads.state, [*named, *(reads.ages(folder, "**") for folder in folders)]))


def parameters(flags: Sequence[str]) -> str:
    """OCAMLPARAM reaches every unit, whatever flags the project gives it."""
    settings, words = ["_", "bin-annot=1", "S=1"], iter(sources.checked_flags(flags))
    for word in words:
        if word in ("-labels", "-no-alias-deps", "-open"):
            raise PasslabError(f"the flag {word} cannot be added to a dune project")
        settings.append(f"{word[1:]}={next(words) if word in _WITH_VALUE else 1}")
    return ";" + ";".join(settings)


def _chosen(project: Path, named: str | None, built: list[str], public: list[str]) -> str:
    if named:
        target = os.path.normpath(named.removesuffix(".exe") + ".exe")
        if target not in built:
            raise PasslabError(f"{project}: no executable {named!r}: {suggest(target, built)}")
        return target
    if len(public := sorted(set(public) & set(built))) == 1:
        return public[0]
    if not built:
        raise PasslabError(f"{project}: this dune project has no executable")
    raise PasslabError(
        f"{project} has several executables: {', '.join(built)}. Choose one with "
        "`executable` in the program's bench.yaml, or with `passlab build --executable`"
    )


def _executables(workspace: Sexp, needs: Sexp) -> list[str]:
    """One description leaves out those that lack a library, and the other those that use none."""
    found = set()
    for stanza in _values(needs, "executables"):
        folder = Path(str(next(_values(stanza, "source_dir"))))
        found |= {str(folder / f"{name}.exe") for name in next(_values(stanza, "names"))}
    for stanza in _values(workspace, "executables"):
        objects = next(d for dirs in _values(stanza, "include_dirs") for d in dirs)
        folder = Path(str(objects)).parents[1].relative_to("_build/default")
        found |= {str(folder / f"{name}.exe") for name in next(_values(stanza, "names"))}
    return sorted(found)


def _installed(entries: Sexp) -> list[str]:
    programs = (entry for entry in _values(entries, "entry") if ["section", "BIN"] in entry)
    paths = (path for entry in programs for path in _values(entry, "In_build_dir"))
    return [str(path).removeprefix("default/") for path in paths]


def _values(tree: Sexp, key: str) -> Iterator[Sexp]:
    """The second element of each pair that starts with `key`, at any depth."""
    if isinstance(tree, list) and len(tree) == 2 and tree[0] == key:
        yield tree[1]
    elif isinstance(tree, list):
        for part in tree:
            yield from _values(part, key)


def _parsed(canonical: bytes) -> Sexp:
    """In a canonical S-expression each atom follows its length in bytes."""
    open_lists: list[list[Sexp]] = [[]]
    at, token = 0, re.compile(rb"[()]|(\d+):")
    while found := token.match(canonical, at):
        at = found.end() + int(found[1] or 0)
        if found[0] == b"(":
            open_lists.append([])
        else:
            done = canonical[found.end() : at].decode() if found[1] else open_lists.pop()
            open_lists[-1].append(done)
    return open_lists[0]
