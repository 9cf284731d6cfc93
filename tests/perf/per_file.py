"""`lto: none` beside an ordinary clang build of each real program: build time, code size, run time.

    python -m tests.perf.per_file [PROGRAM...]

The ordinary build is the same clang, started for each file on every core, and one link. Ours is
`passlab build` with an empty cache. Both get a section for each function and the same link, so that
both are timed over layouts.
"""

import functools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from passlab.analysis.looks import Referee
from passlab.compiler.linker import linkable
from passlab.compiler.linker.link_line import LinkLine
from passlab.compiler.stages import pipeline
from passlab.compiler.stages.executable import sizes
from passlab.experiment import corpus, workloads
from passlab.measure import interleave
from passlab.model import axes
from passlab.model.runs import Subject
from passlab.model.sampling import Sampling
from passlab.support import cache, toolchains
from tests.analysis.courses import BASE, HEAD, judged, run_time
from tests.perf.planted import shown

CORPUS = Path(__file__).parents[2] / "bench/real"
LEAST_BUILDING_S = 10  # short builds are repeated alternately, since the machine's speed drifts
SAMPLING = Sampling(rounds=16)
CLANG = ("--target=x86_64-linux-gnu", "--sysroot=/", "-fno-pic", "-O2")


def ordinary(program, folder):
    """Its subject, and the seconds that it took."""
    clang = [toolchains.prefix("clang22") / "bin/clang", *CLANG, *program.flags]
    objects = {source: folder / f"{n}.o" for n, source in enumerate(program.sources)}
    libraries = ["-lstdc++"] * (program.language == "c++")

    def compiled(source):
        own = ["-ffunction-sections", "-fdata-sections", "-c", source, "-o", objects[source]]
        subprocess.run([*clang, "-w", *own], check=True, cwd=program.folder)

    start = time.monotonic()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(compiled, sorted(objects, key=lambda source: -source.stat().st_size)))
    line = linkable.line([*map(str, objects.values()), *libraries])
    subprocess.run(["cc", *line, "-o", folder / "program"], check=True)
    seconds = time.monotonic() - start
    (folder / "linkable").mkdir()
    linkable.assemble(folder / "linkable", None, (), (), LinkLine([*objects.values(), *libraries]))
    layouts = functools.partial(linkable.relink, folder / "linkable")
    return Subject(BASE, folder / "program", layouts), seconds


def ours(program, folder):
    start = time.monotonic()
    command = ["build", program.folder, "--set", "lto=none", "-o", folder / "ours"]
    subprocess.run([sys.executable, "-m", "passlab", *command], check=True, capture_output=True)
    seconds = time.monotonic() - start
    built = pipeline.build(program.request(axes.resolve({"lto": "none"})))
    layouts = functools.partial(linkable.relink, built.linkable)
    return Subject(HEAD, built.executable, layouts), seconds


def main(names):
    toolchains.prefix("clang22")
    builds, code, measured = [], [], []
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "toolchains").symlink_to(cache.root() / "toolchains")
        os.environ["PASSLAB_CACHE"] = scratch
        for name in names or sorted(path.name for path in CORPUS.glob("[a-z]*")):
            program = corpus.load_program(CORPUS / name)
            their_s = own_s = 0
            while their_s < LEAST_BUILDING_S:
                for stage in Path(scratch).glob("stages/*/"):
                    if stage.name != "launcher":  # which times the runs
                        shutil.rmtree(stage)
                folder = Path(tempfile.mkdtemp(dir=scratch))
                (theirs, first_s), (own, second_s) = (
                    ordinary(program, folder),
                    ours(program, folder),
                )
                their_s, own_s = their_s + first_s, own_s + second_s
            spec = workloads.run_spec(program, corpus.DEFAULT_SIZE)
            done = interleave.measure(spec, {"e": [theirs, own]}, SAMPLING, Referee(SAMPLING))
            assert not done.failures, done.failures
            first, second = (sizes(one.executable)["text_bytes"] for one in (theirs, own))
            builds.append(own_s / their_s)
            code.append(second / first)
            measured.append(done)
            print(
                f"{name:<8} build {own_s:.1f} s / {their_s:.1f} s = {builds[-1]:.2f}, "
                f"code {code[-1]:.4f}, time {shown(run_time(judged([done], SAMPLING), name))}",
                flush=True,
            )
    time_, size = run_time(judged(measured, SAMPLING), "(geomean)"), statistics.geometric_mean(code)
    print(f"in the mean: code {size:.4f}, time {shown(time_)} (target: within 2%)")
    print(f"a cold build takes {min(builds):.2f} to {max(builds):.2f} of the time (target: 1.5)")
    return max(abs(size - 1), abs(time_.ratio - 1)) > 0.02 or max(builds) > 1.5


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
