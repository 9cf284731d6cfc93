"""Fixtures that every area's tests share."""

import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import settings

pytest_plugins = ["tests.browser"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cli():
    """Run `passlab` in a process of its own. Whatever happens, it may not show a traceback."""

    def run(*arguments, **options):
        argv = [sys.executable, "-m", "passlab", *map(str, arguments)]
        done = subprocess.run(argv, capture_output=True, text=True, **options)
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def tool():
    """Find a program that `make test` does not install. CI never skips a test for lack of one."""

    def find(name):
        if path := shutil.which(name):
            return path
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        return give_up(f"{name} is not installed")

    return find
