"""`passlab doctor`, and the warnings about a machine."""

import os

import pytest

from passlab.measure import host

QUIET = {"busy_cores": 0, "governor": "performance", "turbo": False, "virtual_machine": False}


@pytest.mark.parametrize(
    ("fact", "word"),
    [
        ({"busy_cores": 1}, "busy"),
        ({"governor": "powersave"}, "powersave"),
        ({"turbo": True}, "Turbo"),
        ({"virtual_machine": True}, "virtual machine"),
        ({"cpu_quota": "0.5 CPUs"}, "quota"),
    ],
)
def test_each_disturbance_has_a_warning(fact, word):
    [warning] = host.warnings(QUIET | fact)
    assert word in warning


def test_doctor_reports_and_fetches_nothing(tmp_path, cli):
    environment = {"PATH": os.environ["PATH"], "PASSLAB_CACHE": str(tmp_path / "cache")}
    done = cli("doctor", cwd=tmp_path, env=environment)
    assert done.returncode == 0
    assert all(word in done.stdout for word in ("not fetched", "governor", "from run to run"))
    assert not (tmp_path / "cache/toolchains").exists()
    broken = cli("doctor", cwd=tmp_path, env=environment | {"PASSLAB_OCAML": str(tmp_path)})
    assert broken.returncode == 1
    assert "not an install of ocaml" in broken.stderr
