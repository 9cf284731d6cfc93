"""A project that is edited at random between runs, each checked against a run from nothing.

Every edit changes what is built or what a program reports, so a stale result shows in the tables.
"""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import passlab
from passlab.support import cache
from tests.workflow.projects import REPOSITORY, table

REPORT = 'FILE *f = fopen("m.json", "w"); fprintf(f, "{\\"answer\\": %d}", ANSWER); fclose(f);'
FIXED = {
    "bench/mine/c/bench.yaml": "flags: -Ifirst -Isecond @more.rsp\nmetrics: m.json\n"
    "libraries: ['-Wl,-L,lib', '-l:libk.a']\nstdin: in.txt\n",
    "bench/mine/c/main.c": '\ufeff#include "top.h"\n#define NAME <by_macro.h>\n#include NAME\n'
    "#include <far.h>\n#include <stdio.h>\nint k(void);\n"
    "#define ANSWER TOP + 10 * (MACRO + 10 * (FAR + 10 * (RSP + 10 * (k() + 10 * getchar()))))\n"
    f"int main(void) {{ {REPORT} return 0; }}\n",
    "bench/mine/script/bench.yaml": "run: sh go.sh $(tool)\nmetrics: m.json\n"
    "inputs: ../../../data.txt\n",
    "bench/mine/script/go.sh": 'echo "{\\"answer\\": $(cat .dot __under data.txt)$1}" >m.json',
    "bench/mine/gc/bench.yaml": "args: 300\n",
    "pass.py": "import number\ndef go(ir):\n"
    "    return ir + f'@added = global [{number.N} x i64] zeroinitializer\\n'\n",
}
# Files that hold a digit from 1 to 3.
NUMBERED = {
    "bench/mine/c/top.h": "#define TOP {}\n",
    "bench/mine/c/second/by_macro.h": "#define MACRO {}\n",
    "bench/mine/c/more.rsp": "-DRSP={}\n",
    "bench/mine/c/in.txt": "{}",
    "headers/a/far.h": "#define FAR {}\n",
    "headers/b/far.h": "#define FAR (3 + {})\n",
    "bench/mine/script/.dot": "{}",
    "bench/mine/script/__under": "{}",
    "data.txt": "{}",
    "bin/tool": "#!/bin/sh\necho {}\n",
    "bin/cc": f'#!/bin/sh\nexec {shutil.which("cc")} "$@" -falign-functions={{}}6\n',
    "number.py": "N = {}\n",
}
# Files of the package, and a piece of each that decides what is built.
PACKAGE = {
    "compiler/gc/dialect.py": (
        "LEAF = '\"gc-leaf-function\"'",
        "LEAF = 'cold \"gc-leaf-function\"'",
    ),
    "compiler/gc/lowering/replacement.py": ("i32 1, i32 2000", "i32 2000, i32 1"),
    "compiler/stages/optimise.py": ("\\n  [%a-z]", "\\n  [%]"),
    "compiler/llvm/scripts/llvmlite_tool.py": ("reloc=reloc", "opt=1, reloc=reloc"),
    "compiler/runtime/marking/marking.h": ("0xDEADDEADDEADDCDC", "0xDEADDEADDEADDCD8"),
}
SETTINGS = ("opt: O1", "coloring: off", "collector: full", "internalize: none", "pass: mine")
EXACT_SAMPLES = ("program", "variant", "digest", "answer", "allocated_words", "collections")


class Project:
    def __init__(self, home: Path, seed: int):
        self.home, self.folder, self.chance = home, home / "project", random.Random(seed)
        self.numbers, self.search, self.settings = {}, "a", []
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(passlab.__file__).parent, home / "code/passlab", ignore=ignore)
        shutil.copytree(REPOSITORY / "profiles", self.folder / "profiles")
        shutil.copy(REPOSITORY / "Snakefile", self.folder)
        for name, text in FIXED.items():
            self._write(name, text)
        for source in ("leftist/leftist.ll", "start.ll"):
            shutil.copy(REPOSITORY / "bench/ir" / source, self.folder / "bench/mine/gc")
        for name in NUMBERED:
            self._renumber(name)
        self._archive()
        self._setting("pass: mine")

    def edits(self):
        """Every edit, by name, in a random order."""
        edits = {name: lambda name=name: self._renumber(name) for name in NUMBERED}
        edits |= {name: lambda name=name: self._patch(name) for name in PACKAGE}
        edits |= {name: lambda name=name: self._setting(name) for name in SETTINGS}
        edits |= {"archive": self._archive, "shadow": self._shadow, "CPATH": self._search}
        return self.chance.sample(sorted(edits.items()), len(edits))

    def run(self, *, fresh):
        """The exact figures of a run with the cache and results so far, or with none."""
        place = self.home / ("fresh" if fresh else "kept")
        if fresh:
            shutil.rmtree(place, ignore_errors=True)
        if not place.exists():
            (place / "cache").mkdir(parents=True)
            (place / "cache/toolchains").symlink_to(cache.root() / "toolchains")
        env = os.environ | {
            "PASSLAB_CACHE": str(place / "cache"),
            "PYTHONPATH": str(self.home / "code"),
            "PATH": f"{self.folder / 'bin'}:{os.environ['PATH']}",
            "CPATH": str(self.folder / "headers" / self.search),
        }
        argv = [sys.executable, "-m", "passlab", "run", "-o", place / "results"]
        argv += ["--", "--until", "tables"]
        done = subprocess.run(argv, cwd=self.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        builds, samples = (table(place / "results", name) for name in ("builds", "samples"))
        assert {row["status"] for row in builds} == {"ok"}, [row["message"] for row in builds]
        return (
            [
                {k: v for k, v in row.items() if not k.endswith(("_s", "_rss_bytes"))}
                for row in builds
            ],
            sorted(tuple(row[name] for name in EXACT_SAMPLES) for row in samples),
        )

    def _write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if name.startswith("bin/") else 0o644)
        os.utime(path, (1e9, 1e9))  # an edit need not change a file's time or size

    def _next(self, name):
        self.numbers[name] = self.chance.choice(
            [n for n in (1, 2, 3) if n != self.numbers.get(name)]
        )
        return self.numbers[name]

    def _renumber(self, name):
        self._write(name, NUMBERED[name].format(self._next(name)))

    def _archive(self):
        self._write("bench/mine/c/lib/k.c", f"int k(void) {{ return {self._next('k')}; }}\n")
        subprocess.check_call(
            "cc -c k.c && ar rc libk.a k.o", shell=True, cwd=self.folder / "bench/mine/c/lib"
        )

    def _shadow(self):
        name = "bench/mine/c/first/by_macro.h"
        if (self.folder / name).exists():
            (self.folder / name).unlink()
        else:
            self._write(name, "#define MACRO 9\n")

    def _search(self):
        self.search = "b" if self.search == "a" else "a"

    def _patch(self, name):
        path, (one, other) = self.home / "code/passlab" / name, PACKAGE[name]
        text = path.read_text()
        old, new = (other, one) if other in text else (one, other)
        assert old in text, name
        path.write_text(text.replace(old, new))

    def _setting(self, setting):
        self.settings = sorted(set(self.settings) ^ {setting})
        self._write(
            "config.yaml",
            f"experiments: {{e: {{corpus: mine, set: {{{', '.join(self.settings)}}}}}}}\n"
            "passes: {mine: {python: 'pass.py:go'}}\nsampling: {rounds: 1}\n",
        )


def check(home, seed, runs, edits_a_run):
    project = Project(home, seed)
    before, edits = project.run(fresh=False), []
    changes = 0
    for _ in range(runs):
        edits = edits if len(edits) >= edits_a_run else project.edits()
        made = [edits.pop() for _ in range(edits_a_run)]
        for _, edit in made:
            edit()
        after = project.run(fresh=False)
        assert after == project.run(fresh=True), [name for name, _ in made]
        changes += after != before
        before = after
    return changes
