"""What this machine is, and what about it disturbs timing. It only reads; it tunes nothing."""

import errno
import os
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from passlab.measure import cores, launcher
from passlab.measure.launcher import Launch
from passlab.model.metrics import FIGURES

_CPUS = Path("/sys/devices/system/cpu")
_FROM_PYPERF = (
    *("platform", "cpu_model_name", "cpu_count", "cpu_affinity", "cpu_config", "cpu_freq"),
    *("cpu_quota", "aslr", "load_avg_1min"),
)
_BUSY_CORES = 0.5
_ABSENT = "this processor or virtual machine does not offer the counter"
_FORBIDDEN = (
    "not permitted; kernel.perf_event_paranoid must be 2 or less, "
    "and a container must allow perf_event_open"
)
_REFUSALS = {
    **dict.fromkeys((errno.ENOENT, errno.ENODEV, errno.EOPNOTSUPP), _ABSENT),
    **dict.fromkeys((errno.EACCES, errno.EPERM), _FORBIDDEN),
    errno.ENOSYS: "the kernel has no perf events",
    errno.EBUSY: "other work holds the counter for part of the time",
}


def facts() -> dict[str, Any]:
    """Flat facts, and under "warnings" a sentence for each that makes timing less sure."""
    # pyperf has no public call that collects metadata without making a result.
    from pyperf._collect_metadata import collect_metadata

    metadata = collect_metadata(process=False)
    refusals = _counter_refusals()
    found = {
        "hostname": socket.gethostname(),
        **{name: metadata[name] for name in _FROM_PYPERF if name in metadata},
        "busy_cores": round(sum(cores.busy_shares().values()), 2),
        "governor": ", ".join(_settings("cpu*/cpufreq/scaling_governor")) or None,
        "turbo": _turbo(),
        "virtual_machine": "hypervisor" in Path("/proc/cpuinfo").read_text().split(),
        "instruction_counter": "instructions" not in refusals,
        "hardware_counters": _counters(refusals),
    }
    return found | {"warnings": warnings(found)}


def is_busy(found: Mapping[str, Any]) -> bool:
    return bool(found["busy_cores"] >= _BUSY_CORES)


def warnings(found: Mapping[str, Any], disturbed: Sequence[str] = ()) -> list[str]:
    sentences = []
    if is_busy(found):
        when = f" when timing began for {', '.join(disturbed)}" * bool(disturbed)
        sentences.append(
            f"Other work was keeping the machine busy{when}, on up to {found['busy_cores']:g} "
            "cores, which widens intervals."
        )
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


def _counter_refusals() -> dict[str, int]:
    launch = Launch(["true"], Path("/"), {}, cores=cores.candidates("auto"), count=True)
    return launcher.alone(launch).refusals


def _counters(refusals: Mapping[str, int]) -> str:
    """Which hardware counters are missing, and why."""
    missing: dict[str, list[str]] = {}
    for column, number in refusals.items():
        why = _REFUSALS.get(number, f"the kernel says: {os.strerror(number)}")
        missing.setdefault(why, []).append(FIGURES[column].label)
    return (
        "; ".join(f"missing ({', '.join(names)}): {why}" for why, names in missing.items()) or "all"
    )
