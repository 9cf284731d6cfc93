"""What this machine is, and what about it disturbs timing. It only reads; it tunes nothing."""

import os
import socket
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from passlab.errors import PasslabError
from passlab.measure.launcher import launch
from passlab.measure.model import Limits

_CPUS = Path("/sys/devices/system/cpu")
_FROM_PYPERF = (
    *("platform", "cpu_model_name", "cpu_count", "cpu_affinity", "cpu_config", "cpu_freq"),
    *("cpu_quota", "aslr", "load_avg_1min"),
)
_WATCH_S = 0.1
_BUSY_CORES = 0.5


def facts() -> dict[str, Any]:
    """Flat facts, and under "warnings" a sentence for each that makes timing less sure."""
    # pyperf has no public call that collects metadata without making a result.
    from pyperf._collect_metadata import collect_metadata

    metadata = collect_metadata(process=False)
    found = {
        "hostname": socket.gethostname(),
        **{name: metadata[name] for name in _FROM_PYPERF if name in metadata},
        "busy_cores": round(sum(_busy_shares().values()), 2),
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


def choose_cpu(setting: int | str) -> int | None:
    """The core to pin to. Among idle ones the last, since the first takes most interrupts."""
    allowed = sorted(os.sched_getaffinity(0), reverse=True)
    if isinstance(setting, int):
        if setting not in allowed:
            raise PasslabError(f"sampling: cpu {setting} is not among {sorted(allowed)}")
        return setting
    if setting == "all":
        return None
    shares = _busy_shares()
    return min(allowed, key=lambda cpu: round(shares.get(cpu, 0)))


def _busy_shares() -> dict[int, float]:
    """How busy each core is now. The load average would still show our own builds."""

    def idle_s() -> dict[int, float]:
        lines = map(str.split, Path("/proc/stat").read_text().splitlines())
        return {
            int(fields[0][3:]): (int(fields[4]) + int(fields[5])) / os.sysconf("SC_CLK_TCK")
            for fields in lines
            if fields[0].startswith("cpu") and fields[0] != "cpu"
        }

    start, before = time.monotonic(), idle_s()
    time.sleep(_WATCH_S)
    after, elapsed = idle_s(), time.monotonic() - start
    shares = {cpu: 1 - (after[cpu] - before[cpu]) / elapsed for cpu in before.keys() & after.keys()}
    # Idle time advances in ticks, so a small share is rounding.
    return {cpu: share if share > 0.25 else 0.0 for cpu, share in shares.items()}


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
            count_instructions=True,
        )
    return outcome.instructions > 0
