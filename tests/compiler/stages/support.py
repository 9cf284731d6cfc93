"""Small ways to write, build and run programs."""

import subprocess
from pathlib import Path

from passlab.compiler.stages import pipeline
from passlab.model import axes
from passlab.support import toolchains

ROOT = Path(__file__).parents[3]
BACKENDS = {
    "llvmlite": {},
    "15": {"llvm": "15"},
    "15-typed": {"llvm": "15", "pointers": "typed"},
    "22": {"llvm": "22"},
}
MAIN = "define i32 @main() {\n  ret i32 0\n}\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return [folder / name for name in files]


def request(sources, settings=None, **fields):
    return pipeline.BuildRequest(sources=sources, settings=axes.resolve(settings), **fields)


def build(sources, settings=None, **fields):
    return pipeline.build(request(sources, settings, **fields))


def run(executable, *arguments):
    return subprocess.run([executable, *arguments], capture_output=True, text=True, timeout=60)


def opt(version, text, *options):
    tool = toolchains.prefix(f"llvm{version}") / "bin" / "opt"
    done = subprocess.run([tool, *options], input=text.encode(), capture_output=True)
    assert done.returncode == 0, f"{done.stderr.decode()}\n{text}"
    return done.stdout.decode() if "-S" in options else done.stdout


def addresses(executable):
    """The address of each function in an executable."""
    lines = subprocess.check_output(["nm", "-P", executable], text=True).splitlines()
    rows = (line.split() for line in lines)
    return {row[0]: int(row[2], 16) for row in rows if row[1] in "tTW" and len(row) > 2}
