"""Fetches one commit's files, as they were committed, whatever the user's git would make of them.

The tree goes through a tar file and is never checked out, so no hook or filter runs.
"""

import functools
import os
import re
from collections.abc import Callable
from pathlib import Path

from passlab.support.archives import limits, unpack
from passlab.support.archives.spec import Archive, local
from passlab.support.cache import space
from passlab.support.errors import PasslabError, ToolError
from passlab.support.files import write_atomic
from passlab.support.git import SUBMODULE_MODE, Repository, lfs_pointer

_PROTOCOLS = ("file", "git", "http", "https", "ssh")
_VERBATIM = "* -export-ignore -export-subst -filter -text -eol -ident -working-tree-encoding\n"


def export(archive: Archive, home: Path, file: Path, folder: Path) -> Path:
    """Unpack the commit in `folder`, by way of `file`, and give the top of its tree."""
    clone = folder.with_name("clone")
    git = _new_repository(clone, archive.commit)
    is_remote = re.match("[^/]+:", archive.git)
    _fetch(git, archive.git if is_remote else str(local(archive.git, home)), archive.commit)
    limits.check(space.size_of(clone), limits.DOWNLOAD_BYTES, "bytes to download")
    listed = git("ls-tree", "-rlz", archive.commit).split("\0")[:-1]
    entries = [(facts.split(), name) for facts, name in (line.split("\t", 1) for line in listed)]
    size = sum(int(facts[3]) for facts, _ in entries if facts[3].isdigit())
    limits.check(size, limits.UNPACKED_BYTES, "bytes unpacked")
    git("archive", "--format=tar", "--prefix=tree/", f"--output={file}", archive.commit)
    tree = unpack.extract(file, folder)
    wanted = unpack.follow(tree, archive.inner)
    for name in (name for facts, name in entries if facts[0] == SUBMODULE_MODE):
        if wanted.is_relative_to(tree / name) or (tree / name).is_relative_to(wanted):
            raise PasslabError(
                f"{name} is a submodule, and those are not fetched. "
                "Name a release archive, or with `inner` a folder that holds none"
            )
    if pointer := lfs_pointer(tree, wanted):
        raise PasslabError(
            f"{pointer.relative_to(tree)} is in Git LFS, which is not fetched. "
            "Name a release archive, or with `inner` a folder that needs none"
        )
    return tree


def _new_repository(clone: Path, commit: str) -> Callable[..., str]:
    write_atomic(clone / ".git/info/attributes", _VERBATIM)
    allowed = os.environ.get("GIT_ALLOW_PROTOCOL", ":".join(_PROTOCOLS)).split(":")
    git = functools.partial(
        Repository(clone).git,
        *("-c", f"core.hooksPath={os.devnull}"),
        # Under a hook of the user's, these would name the user's repository.
        GIT_DIR=str(clone / ".git"),
        GIT_COMMON_DIR=str(clone / ".git"),
        GIT_OBJECT_DIRECTORY=str(clone / ".git/objects"),
        GIT_INDEX_FILE=str(clone / ".git/index"),
        GIT_WORK_TREE=str(clone),
        GIT_ALLOW_PROTOCOL=":".join(name for name in allowed if name in _PROTOCOLS),
        GIT_TERMINAL_PROMPT="0",
    )
    git("init", "--template=", f"--object-format={'sha1' if len(commit) == 40 else 'sha256'}")
    return git


def _fetch(git: Callable[..., str], source: str, commit: str) -> None:
    fetch = ("fetch", "--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules")
    try:
        git(*fetch, "--depth=1", "--", source, commit)
    except PasslabError:  # not every server gives a commit by its hash
        try:
            git(*fetch, "--update-shallow", "--", source, "+refs/*:refs/fetched/*")
        except PasslabError as error:
            raise ToolError(str(error), transient=not Path(source).is_absolute()) from None
    if git("cat-file", "--batch-check=%(objecttype)", given=f"{commit}^{{commit}}\n") != "commit\n":
        raise PasslabError(f"the repository has no commit {commit}")
