"""Resolves refs and copies their trees out of a repository.

It writes nothing in the repository: not its working tree, its index or its list of worktrees.
"""

import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess, run

from passlab.support import cache
from passlab.support.errors import PasslabError

UNCOMMITTED = "."
SUBMODULE_MODE = "160000"
_SIDES = "BASE and HEAD must be two results folders, two pyperf files or two git refs"
_NAMES_AT_ONCE = 200
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_LFS_POINTER_BYTES = 1024
# A sparse checkout would otherwise leave files out of the copy too.
_WHOLE = ("core.splitIndex", "core.sparseCheckout", "index.sparse")


@dataclass(frozen=True)
class Repository:
    top: Path

    @classmethod
    def holding(cls, folder: Path, needed: str = _SIDES) -> "Repository":
        top = _attempt(folder, "rev-parse", "--show-toplevel")
        if top.returncode:
            raise PasslabError(f"{needed}, and git finds no repository here: {top.stderr.strip()}")
        return cls(Path(top.stdout.rstrip("\n")))

    def commit(self, ref: str) -> str | None:
        """The commit that `ref` names; None stands for uncommitted work."""
        if ref == UNCOMMITTED:
            return None
        if found := self.find(ref):
            return found
        if ".." in ref and not Path(ref).exists() and "./" not in ref:
            raise PasslabError(f"{ref!r} is a range: give BASE and HEAD as two refs")
        remotes = self.git("remote").split()
        if nearby := [name for remote in remotes if self.find(name := f"{remote}/{ref}")]:
            raise PasslabError(f"there is no local ref {ref!r}; did you mean {nearby[0]!r}?")
        remote = next((r for r in remotes if ref.startswith(f"{r}/")), (*remotes, "origin")[0])
        branch = re.split("[~^]", ref.removeprefix(f"{remote}/"))[0]
        fetch = shlex.join(["git", "fetch", remote, f"{branch}:refs/remotes/{remote}/{branch}"])
        raise PasslabError(
            f"{ref!r} is not a git ref here, a results folder or a pyperf file. "
            f"If it is a branch of {remote}, fetch it: {fetch}{self._shallow_advice()}"
        )

    def existing(self, ref: str) -> str:
        """The same where only a commit will do."""
        if not (commit := self.commit(ref)):
            raise PasslabError(f"{ref!r} is uncommitted work, and this takes a commit such as HEAD")
        return commit

    def merge_base(self, base: str | None, head: str | None) -> str:
        found = _attempt(self.top, "merge-base", base or "HEAD", head or "HEAD")
        if found.returncode:
            raise PasslabError(f"BASE and HEAD have no common ancestor{self._shallow_advice()}")
        return found.stdout.strip()

    def export(self, commit: str | None, tree: Path) -> None:
        """Fill `tree` with the commit's files, or with those here that git does not ignore."""
        tree.mkdir(parents=True, exist_ok=True)
        if commit is None:
            self._copy_uncommitted(tree)
        else:
            self._copy_commit(commit, tree)
        _refuse_lfs_pointers(tree)

    def _copy_commit(self, commit: str, tree: Path) -> None:
        index = tree.with_name(f".{tree.name}.index")
        whole = [word for setting in _WHOLE for word in ("-c", f"{setting}=false")]
        for command in (["read-tree", commit], ["checkout-index", "--all", f"--prefix={tree}/"]):
            self.git(*whole, *command, GIT_INDEX_FILE=str(index))
        index.unlink()
        for line in filter(None, self.git("ls-tree", "-rz", commit).split("\0")):
            facts, name = line.split("\t", 1)
            mode, _, pinned = facts.split()
            if mode == SUBMODULE_MODE and (self.top / name / ".git").exists():
                Repository(self.top / name).export(pinned, tree / name)

    def _copy_uncommitted(self, tree: Path) -> None:
        listed = self.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        for name in set(listed.split("\0")) - {""}:
            source, copy = self.top / name, tree / name
            if source.is_relative_to(cache.root()) and not self.top.is_relative_to(cache.root()):
                continue
            if source.is_symlink() or source.is_file():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, copy, follow_symlinks=False)
            elif (source / ".git").exists():
                Repository(source).export(None, copy)
        tagged = self.git("ls-files", "-z", "-t", "--stage").split("\0")
        sparse = [line.split("\t", 1)[1] for line in tagged if line.startswith("S ")]
        absent = [name for name in sparse if not os.path.lexists(tree / name)]
        checkout = ("checkout-index", "--ignore-skip-worktree-bits", f"--prefix={tree}/")
        for start in range(0, len(absent), _NAMES_AT_ONCE):
            self.git(*checkout, "--", *absent[start : start + _NAMES_AT_ONCE])

    def find(self, ref: str) -> str:
        verify = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        found = _attempt(self.top, *verify)
        return "" if found.returncode else found.stdout.strip()

    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository").strip() == "true"

    def _shallow_advice(self) -> str:
        if not self.is_shallow():
            return ""
        return (
            "\nThis clone is shallow. Fetch its history: git fetch --unshallow "
            "(in GitHub Actions, give actions/checkout `fetch-depth: 0`)"
        )

    def git(self, *arguments: str, given: str = "", **environment: str) -> str:
        done = _attempt(self.top, *arguments, given=given, **environment)
        if done.returncode:
            raise PasslabError(f"git {shlex.join(arguments)}: {done.stderr.strip()}")
        return done.stdout


def is_ref(name: str) -> bool:
    """Whether the name means a commit, or uncommitted work, where the command was run."""
    try:
        repository = Repository.holding(Path.cwd())
    except (PasslabError, FileNotFoundError):
        return False
    return name == UNCOMMITTED or bool(repository.find(name))


def lfs_pointer(tree: Path, part: Path) -> Path | None:
    """A file in that part of `tree` that stands for content kept in Git LFS."""
    for attributes in tree.rglob(".gitattributes"):
        if not attributes.is_file() or b"filter=lfs" not in attributes.read_bytes():
            continue
        for path in (one for one in attributes.parent.rglob("*") if one.is_relative_to(part)):
            is_small = path.is_file() and path.stat().st_size < _LFS_POINTER_BYTES
            if is_small and path.read_bytes().startswith(_LFS_POINTER):
                return path
    return None


def _refuse_lfs_pointers(tree: Path) -> None:
    """A pointer in place of an input would be measured as if it were the input."""
    if path := lfs_pointer(tree, tree):
        raise PasslabError(
            f"{path.relative_to(tree)} is a Git LFS pointer, not its content. Install "
            "git-lfs, then run: git lfs install && git lfs pull && git lfs fetch --all"
        )


def _attempt(folder: Path, *words: str, given: str = "", **env: str) -> CompletedProcess[str]:
    return run(
        ["git", "--no-optional-locks", *words],
        cwd=folder,
        env=os.environ | env,
        input=given,
        capture_output=True,
        errors="surrogateescape",
    )
