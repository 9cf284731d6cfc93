"""Scratch git repositories to compare refs in."""

import shutil
import subprocess
from pathlib import Path

import passlab

PACKAGE = Path(passlab.__file__).parent


def git(repository, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    argv = ["git", *identity, "-c", "commit.gpgsign=false", *map(str, arguments)]
    return subprocess.run(argv, cwd=repository, check=True, capture_output=True, text=True).stdout


def write(repository, files):
    for name, text in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text)


def commit(repository, files=None):
    repository.mkdir(exist_ok=True)
    if not (repository / ".git").exists():
        git(repository, "init", "--initial-branch=main")
    write(repository, files or {})
    git(repository, "add", "--all")
    git(repository, "commit", "--message=change")


def copy_passlab(repository):
    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(PACKAGE, repository / "pipeline" / "passlab", ignore=caches)
