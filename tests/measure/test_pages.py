"""A shuffle changes which physical pages the next program gets."""

import ctypes
import mmap
import os
import struct
from pathlib import Path

import pytest

from passlab.measure import pages

HUGE = 2 << 20


def next_page(cores):
    """The number of the frame that a huge page gets on these cores; 0 where the kernel hides it."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    with mmap.mmap(-1, HUGE, flags=mmap.MAP_PRIVATE) as page:
        page.madvise(mmap.MADV_HUGEPAGE)
        page[0] = 1
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        with Path("/proc/self/pagemap").open("rb", buffering=0) as frames:
            frames.seek(address // mmap.PAGESIZE * 8)
            (entry,) = struct.unpack("Q", frames.read(8))
    os.sched_setaffinity(0, allowed)
    return entry % 2**55


def test_the_next_page_differs_and_the_callers_cores_do_not():
    allowed = os.sched_getaffinity(0)
    cores, given = (max(allowed),), set()
    for _ in range(30):
        pages.shuffle(cores)
        assert os.sched_getaffinity(0) == allowed
        given.add(next_page(cores))
    if not all(frame and frame % (HUGE // mmap.PAGESIZE) == 0 for frame in given):
        pytest.skip("this takes huge pages, and the privilege to see where they lie")
    assert len(given) > 5
