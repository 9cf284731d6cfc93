"""`passlab internalize` on 100,000 symbols against `opt -passes=internalize`. Target: 5 times.

Both read and write text, in a process of their own, and their results must agree.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from passlab.support import toolchains

SYMBOLS = 100_000
ROUNDS = 3
TARGET = 5


def function(n):
    return f"define i32 @s{n}(i32 %x) {{\n  %r = add i32 %x, {n}\n  ret i32 %r\n}}\n"


def caller(n):
    return f"define i32 @s{n}(i32 %x) {{\n  %r = call i32 @s{n // 2}(i32 %x)\n  ret i32 %r\n}}\n"


def variable(n):
    return f"@s{n} = global i32 {n}\n"


def timed(command):
    """Elapsed and CPU seconds."""

    def now():
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = now()
    subprocess.run(command, check=True)
    return [after - before for before, after in zip(start, now(), strict=True)]


def compare(shape, folder):
    opt = toolchains.prefix("llvm22") / "bin" / "opt"
    source, ours, theirs = (folder / f"{name}.ll" for name in ("in", "ours", "theirs"))
    source.write_text('source_filename = "in"\n' + "".join(map(shape, range(SYMBOLS))))
    preserve = "-internalize-public-api-list=s1*"
    commands = [
        [sys.executable, "-m", "passlab", "internalize", source, "-o", ours, "--preserve", "s1*"],
        [opt, "-S", "-passes=internalize", preserve, source, "-o", theirs],
    ]
    rounds = [[*timed(commands[0]), *timed(commands[1])] for _ in range(ROUNDS)]
    wall, cpu, opt_wall, opt_cpu = map(statistics.median, zip(*rounds, strict=True))
    printed = subprocess.check_output([opt, "-S", ours], text=True)
    assert printed.partition("\n")[2] == theirs.read_text().partition("\n")[2]
    print(
        f"{SYMBOLS} {shape.__name__}s: passlab {wall:.2f} s, opt {opt_wall:.2f} s, "
        f"ratio {wall / opt_wall:.1f} (CPU time: {cpu:.2f} s, {opt_cpu:.2f} s, {cpu / opt_cpu:.1f})"
    )
    return wall / opt_wall


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        worst = max(compare(shape, Path(scratch)) for shape in (function, caller, variable))
    print(f"worst ratio {worst:.1f}; the target is at most {TARGET}")
    sys.exit(worst > TARGET)
