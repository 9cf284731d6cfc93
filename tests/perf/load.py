"""Other work on the machine, for benchmarks that must hold beside it.

`python -m tests.perf.load COMMAND...` runs any command so.
"""

import os
import subprocess
import sys
from contextlib import contextmanager

COPYING = "block = bytearray(32 << 20)\nwhile True: bytes(block)"


@contextmanager
def other_core(*, loaded):
    """If `loaded`, the first core copies 32 MB again and again, sweeping the shared cache."""
    if not loaded:
        yield
        return
    with subprocess.Popen([sys.executable, "-c", COPYING]) as load:
        try:
            os.sched_setaffinity(load.pid, {min(os.sched_getaffinity(0))})
            yield
        finally:
            load.kill()


if __name__ == "__main__":
    with other_core(loaded=True):
        sys.exit(subprocess.run(sys.argv[1:]).returncode)
