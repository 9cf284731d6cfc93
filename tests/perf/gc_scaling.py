"""Does GC time grow linearly? Compares runs with ten times the live data and the stack depth.

Usage: python -m tests.perf.gc_scaling
"""

from tests.compiler.gc.collectors.support import PROGRAMS, build, stats

RUNS = 7
LIMIT = 15  # ten times the work, with half as much again for caches and the phase of the last cycle
CASES = (
    ("live data", "tree", 500_000, {}),
    ("live data", "tree", 500_000, {"collector": "full"}),
    ("stack depth", "stack", 1_000_000, {}),
    ("stack depth", "stack", 1_000_000, {"rooting": "shadow-stack"}),
    ("stack depth", "stack", 1_000_000, {"rooting": "statepoint"}),
)


def main():
    worst = 0
    for what, shape, size, settings in CASES:
        executable = build([PROGRAMS / "growth.ml"], **settings).executable
        # In turns, so that a slow spell of the machine does not fall on one size alone.
        rounds = [[stats(executable, shape, n) for n in (size, 10 * size)] for _ in range(RUNS)]
        small, large = (min(run["gc_s"] for run in runs) for runs in zip(*rounds, strict=True))
        few, many = (run["full_collections"] for run in rounds[0])
        worst = max(worst, large / small)
        variant = ", ".join(f"{axis}: {value}" for axis, value in settings.items()) or "default"
        print(
            f"{what:12} {variant:22} {size:>9,}: {small:.4f} s  {10 * size:>10,}: {large:.4f} s"
            f"  ratio {large / small:.1f}  ({few} and {many} full collections)"
        )
    print(f"largest ratio {worst:.1f}; 10 is linear, and the limit is {LIMIT}")
    return worst > LIMIT


if __name__ == "__main__":
    raise SystemExit(main())
