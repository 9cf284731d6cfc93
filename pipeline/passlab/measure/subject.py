"""One variant staged on local disk, ready to be run many times.

Every run starts from a newly written executable, a clean environment and a working folder that
holds only the inputs, and every run's output and status are checked.
"""

import errno
import os
import shlex
import shutil
import signal
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from passlab import cache
from passlab.errors import PasslabError, ToolError
from passlab.measure import counters, output
from passlab.measure.launcher import Outcome, launch
from passlab.measure.model import Limits, Row, RunSpec, Variant

_INHERITED = ("PATH", "HOME", "LD_LIBRARY_PATH")
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_LOG_BYTES = 4000
_CACHEGRIND_SLOWDOWN = 50
_NEARLY_FULL_BYTES = 1 << 20


class RunFailed(Exception):
    """The variant is at fault, not the machine."""

    def __init__(self, status: str, message: str, log: str = "") -> None:
        super().__init__(message)
        self.status, self.message, self.log = status, message, log or message


def identity(spec: RunSpec, variant: Variant) -> str:
    """Variants have the same identity if their executables, inputs and settings are the same."""
    spec = variant.spec or spec
    files = {"<stdin>": spec.stdin, "<expected>": spec.expected_output, **spec.inputs}
    return cache.digest(
        [
            {name: _content(path) for name, path in files.items() if path},
            [spec.args, spec.expected_status, spec.ignore_lines, spec.metrics_file],
            asdict(spec.limits),
            _content(variant.executable) if variant.executable else variant.build_id,
            [variant.command, str(variant.cwd), dict(variant.environment)],
            [variant.counters, variant.heap_multiple],
        ]
    )


def _content(path: Path) -> str:
    if path.is_dir():
        return cache.digest({entry.name: _content(entry) for entry in path.iterdir()})
    return cache.file_digest(path)


class Subject:
    def __init__(self, spec: RunSpec, variant: Variant, folder: Path) -> None:
        self.spec = variant.spec or spec
        self.variant = variant
        self.digest = _content(variant.executable) if variant.executable else variant.build_id
        self.heap_bytes: int | None = None
        expected = self.spec.expected_output
        self.expected = expected.read_bytes() if expected else None
        self._folder = folder
        self._cwd = variant.cwd or folder / "work"
        self._stdin = folder / "stdin" if self.spec.stdin else None
        self._argv = [*(variant.command or ["../program"]), *self.spec.args]
        (folder / "work").mkdir(parents=True)
        if self.spec.stdin:
            shutil.copyfile(self.spec.stdin, folder / "stdin")
        if not variant.cwd:
            self._copy_inputs()

    def link(self, layout_seed: int | None = None) -> None:
        """Write the executable anew even without a seed: where its pages lie in memory matters."""
        program = self._folder / "program"
        program.unlink(missing_ok=True)
        if self.variant.relink and layout_seed is not None:
            try:
                self.variant.relink(layout_seed, program)
            except ToolError as error:
                if error.transient:
                    raise
                raise RunFailed("relink-failed", str(error).splitlines()[0], str(error)) from None
        elif self.variant.executable:
            shutil.copyfile(self.variant.executable, program)
            program.chmod(0o755)

    def run(self, padding: int = 0, cpu: int | None = None, count: bool = False) -> Row:
        """One checked run. Without an expected output, the first run sets it for the later ones."""
        outcome = self.launch(padding=padding, cpu=cpu, count=count)
        self.check(outcome)
        return {
            "wall_s": outcome.wall_s,
            "cpu_s": outcome.cpu_s,
            "max_rss_bytes": outcome.max_rss_bytes,
            "instructions": outcome.instructions or None,
            "heap_limit_bytes": self.heap_bytes,
            **self._counters(),
        }

    def launch(
        self,
        *,
        padding: int = 0,
        cpu: int | None = None,
        count: bool = False,
        wrapper: Sequence[str] = (),
        limits: Limits | None = None,
    ) -> Outcome:
        self._tidy()
        return launch(
            [*wrapper, *self._argv],
            cwd=self._cwd,
            environment={**self._environment(), "PASSLAB_PADDING": "x" * padding},
            stdin=self._stdin,
            stdout=self._folder / "stdout",
            stderr=self._folder / "stderr",
            limits=limits or self.spec.limits,
            cpu=cpu,
            count_instructions=count,
        )

    def printed(self) -> bytes:
        return (self._folder / "stdout").read_bytes()

    def check(self, outcome: Outcome) -> None:
        self.check_ended(outcome)
        if outcome.status != self.spec.expected_status:
            message = f"exited with status {outcome.status}, not {self.spec.expected_status}"
            raise self._failure("crashed", message)
        if self.expected is None:
            self.expected = self.printed()
        elif wrong := output.difference(self.expected, self.printed(), self.spec.ignore_lines):
            raise self._failure("wrong-output", f"wrong output: {wrong}")

    def check_ended(self, outcome: Outcome) -> None:
        """Fail unless the program exited by itself."""
        limits = self.spec.limits
        if outcome.stopped:
            passed = {
                "timeout": f"ran past its limit of {limits.time_s:g} s",
                "memory-limit": f"used more than {limits.memory_bytes / 2**20:g} MiB of memory",
                "output-limit": f"wrote more than {limits.output_bytes / 2**20:g} MiB to one file",
            }
            raise self._failure(outcome.stopped, passed[outcome.stopped])
        if outcome.status < 0:
            number = -outcome.status
            message = f"was killed by signal {number} ({signal.strsignal(number)})"
            raise self._failure("killed" if number in _FROM_OUTSIDE else "crashed", message)

    def count_with_cachegrind(self) -> int:
        """Instructions run by the program and its children, in the natural function order."""
        self.link()
        profiles = self._folder / "cachegrind"
        profiles.mkdir()
        wrapper = [
            *("valgrind", "--quiet", "--tool=cachegrind", "--cache-sim=no", "--vgdb=no"),
            *("--trace-children=yes", f"--cachegrind-out-file={profiles}/%p"),
        ]
        limits = self.spec.limits
        slower = replace(limits, time_s=limits.time_s * _CACHEGRIND_SLOWDOWN)
        try:
            self.check(self.launch(wrapper=wrapper, limits=slower))
        except RunFailed as failed:
            message = f"under Cachegrind: {failed.message}"
            raise RunFailed(failed.status, message, failed.log) from None
        return sum(map(counters.of_cachegrind, profiles.iterdir()))

    def _copy_inputs(self) -> None:
        for name, source in self.spec.inputs.items():
            copy = self._cwd / name
            if not copy.resolve().is_relative_to(self._cwd.resolve()):
                raise PasslabError(f"{self.spec.program}: input {name} leaves the working folder")
            copy.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, copy)

    def _tidy(self) -> None:
        (self._folder / "stats").unlink(missing_ok=True)
        if self.spec.metrics_file:
            (self._cwd / self.spec.metrics_file).unlink(missing_ok=True)
        inputs = {Path(name).parts[0] for name in self.spec.inputs}
        for entry in (self._folder / "work").iterdir():
            if entry.name not in inputs:
                is_folder = entry.is_dir() and not entry.is_symlink()
                shutil.rmtree(entry) if is_folder else entry.unlink()

    def _environment(self) -> dict[str, str]:
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment |= {"LC_ALL": "C.UTF-8", "TMPDIR": str(self._folder / "work")}
        environment |= self.variant.environment

        def add(name: str, word: str) -> None:
            environment[name] = ",".join(filter(None, [environment.get(name), word]))

        if self.variant.counters == "ocamlopt":
            add("OCAMLRUNPARAM", counters.OCAML_STATISTICS)
        if self.variant.counters == "passlab":
            add("PASSLAB_GC", f"stats={self._folder / 'stats'}")
        if self.heap_bytes:
            add("PASSLAB_GC", f"heap={self.heap_bytes}")
        return environment

    def _counters(self) -> Row:
        try:
            row = counters.of_passlab(self._folder / "stats")
            if self.variant.counters == "ocamlopt":
                row |= counters.of_ocamlopt(self._tail("stderr"))
            if self.spec.metrics_file:
                row |= counters.of_program(self._cwd / self.spec.metrics_file)
        except (PasslabError, ValueError) as error:
            raise self._failure("bad-metrics", str(error)) from None
        return row

    def _tail(self, stream: str) -> str:
        with (self._folder / stream).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_BYTES))
            return file.read().decode(errors="replace")

    def _failure(self, status: str, message: str) -> RunFailed:
        # A program that could not write is not at fault, and must not be recorded as failed.
        for folder in (self._folder, self._cwd):
            if shutil.disk_usage(folder).free < _NEARLY_FULL_BYTES:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
        log = [message, f"command: {shlex.join(self._argv)}"]
        if self.heap_bytes:
            log.append(f"heap: {self.heap_bytes} bytes")
        for stream in ("stdout", "stderr"):
            if text := self._tail(stream):
                log += [f"--- end of {stream} ---", text.rstrip("\n")]
        return RunFailed(status, message, "\n".join(log) + "\n")
