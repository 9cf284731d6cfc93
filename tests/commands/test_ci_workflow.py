"""The GitHub Actions workflow, as shipped and as `passlab init` writes it."""

import importlib.metadata
import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

from passlab.commands.init import ci_workflow
from passlab.support import toolchains

SHIPPED = Path(__file__).parents[2] / ".github/workflows/passlab.yml"


def actionlint(text):
    argv = [toolchains.prefix("actionlint") / "bin/actionlint", "-"]
    return subprocess.run(argv, input=text, capture_output=True, text=True).stdout


def test_actionlint_accepts_it_and_would_notice_a_fault():
    assert actionlint(ci_workflow()) == actionlint(SHIPPED.read_text()) == ""
    assert "toolchain" in actionlint(ci_workflow().replace("id: toolchains", "id: other"))


def test_the_shipped_one_is_the_template_and_needs_no_secret():
    assert SHIPPED.read_text() == ci_workflow(".")
    assert "secrets." not in ci_workflow()


def test_it_installs_the_same_commit_without_leaking_credentials(monkeypatch):
    vcs = {"vcs": "git", "commit_id": "abc"}
    record = json.dumps({"url": "https://me:token@example.invalid/passlab", "vcs_info": vcs})
    installed = SimpleNamespace(read_text=lambda name: record)
    monkeypatch.setattr(importlib.metadata, "distribution", lambda name: installed)
    assert 'PASSLAB_SOURCE: "git+https://example.invalid/passlab@abc"' in ci_workflow()
