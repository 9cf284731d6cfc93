"""What this machine is, and what about it disturbs timing. It only reads; it tunes nothing."""

import os
import socket
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from passlab.measure import cores
from passlab.measure.launcher import launch
from passlab.model.runs import Limits

_CPUS = Path("/sys/devices/system/cpu")
_FROM_PYPERF = (
    *("platform", "cpu_model_name", "cpu_count", "cpu_affinity", "cpu_config", "cpu_freq"),
    *("cpu_quota", "aslr", "load_avg_1min"),
)
_BUSY_CORES = 0.5


def facts() -> dict[str, Any]:
    """Flat facts, and under "warnings" a sentence for each that makes timing less sure."""
    # pyperf has no public call that collects metadata without making a result.
    from pyperf._collect_metadata import collect_metadata

    metadata = collect_metadata(process=False)
    found = {
        "hostname": socket.gethostname(),
        **{name: metadata[name] for name in _FROM_PYPERF if name in metadata},
        "busy_cores": round(sum(cores.busy_shares().values()), 2),
        "governor": ", ".join(_settings("cpu*/cpufreq/scaling_governor")) or None,
        "turbo": _turbo(),
        "virtual_machine": "hypervisor" in Path("/proc/cpuinfo").read_text().split(),
        "instruction_counter": _has_instruction_counter(),
    }
    return found | {"warnings": warnings(found)}


def warnings(found: Mapping[str, Any]) -> list[str]:
    sentences = []
    if found["busy_cores"] >= _BUSY_CORES:
        sentences.append("Other work was keeping the machine busy, which widens intervals.")
    if found["governor"] not in (None, "performance"):
        sentences.append(
            f"The CPU governor is {found['governor']}, so the clock speed varies; "
            "`python -m pyperf system tune` fixes it."
        )
    if found["turbo"]:
        sentences.append("Turbo boost is on, so the clock speed follows the temperature.")
    if found["virtual_machine"]:
        sentences.append("This is a virtual machine: other guests can disturb timing.")
    if "cpu_quota" in found:
        sentences.append(f"A quota of {found['cpu_quota']} can pause programs while they run.")
    return sentences


def _settings(pattern: str) -> list[str]:
    values = set()
    for path in _CPUS.glob(pattern):
        try:
            values.add(path.read_text().strip())
        except OSError:  # The core is offline.
            continue
    return sorted(values)


def _turbo() -> bool | None:
    no_turbo, boost = _settings("intel_pstate/no_turbo"), _settings("cpufreq/boost")
    return no_turbo == ["0"] or boost == ["1"] if no_turbo or boost else None


def _has_instruction_counter() -> bool:
    with tempfile.TemporaryDirectory(prefix="passlab-") as scratch:
        outcome = launch(
            ["true"],
            cwd=Path(scratch),
            environment={},
            stdin=None,
            stdout=Path(os.devnull),
            stderr=Path(os.devnull),
            limits=Limits(),
            cores=cores.candidates("auto"),
            count_instructions=True,
        )
    return outcome.instructions > 0
