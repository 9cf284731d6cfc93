"""Watches how long a process and all its descendants sleep, however busy their core is."""

import mmap
import os
import time
from contextlib import suppress
from pathlib import Path

_POLL_S = 0.005


class SleepWatch:
    """Made before a fork. The parent keeps `watch`, and the child reads `asleep_s`."""

    def __init__(self) -> None:
        self._shared = memoryview(mmap.mmap(-1, 8)).cast("d")

    @property
    def asleep_s(self) -> float:
        return float(self._shared[0])

    def watch(self, child: int) -> None:
        """Until it ends. Time counts only between two looks that both find it asleep."""
        since = None
        while not os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            now = time.monotonic() if _is_asleep(child) else None
            if since and now:
                self._shared[0] += now - since
            since = now
            time.sleep(_POLL_S)


def _is_asleep(pid: int) -> bool:
    """A task that waits for the disk or for a core is not. One that has just gone was not."""
    with suppress(OSError):
        return all(
            (task / "stat").read_bytes().rpartition(b")")[2].split()[0] in (b"S", b"Z")
            and all(map(_is_asleep, _children(task)))
            for task in Path(f"/proc/{pid}/task").iterdir()
        )
    return False


def _children(task: Path) -> list[int]:
    """Where the kernel lists none, waiting for one passes for sleep, which is the safe mistake."""
    listing = task / "children"
    return list(map(int, listing.read_text().split())) if listing.exists() else []
