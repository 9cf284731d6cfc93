"""Gives each round other physical pages than the last one had.

The kernel hands out first the huge pages that were freed last, so every run would get the same few.
On a virtual machine some are slower than others, and one of those would spoil every round.
"""

import mmap
import os
import random
from contextlib import suppress

from passlab.measure.cores import Cores

_HUGE_BYTES = 2 << 20
_POOL = 16


def shuffle(cores: Cores) -> None:
    """Take a pool of pages and free them in a random order, on the cores whose lists they join."""
    allowed = os.sched_getaffinity(0)
    starts = range(0, _POOL * _HUGE_BYTES, _HUGE_BYTES)
    os.sched_setaffinity(0, cores or allowed)
    try:
        # A kernel without huge pages refuses the advice, and has none to shuffle.
        with suppress(OSError), mmap.mmap(-1, starts.stop, flags=mmap.MAP_PRIVATE) as pool:
            pool.madvise(mmap.MADV_HUGEPAGE)
            for start in starts:
                pool[start] = 1
            for start in random.sample(starts, _POOL):
                pool.madvise(mmap.MADV_DONTNEED, start, _HUGE_BYTES)
    finally:
        os.sched_setaffinity(0, allowed)
