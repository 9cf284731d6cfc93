"""One variant staged on local disk, ready to be run many times.

Every run starts from a clean environment, an empty `$TMPDIR` and a fresh copy of its inputs, and
every run's status, output and files are checked. All subjects of a session run at the same path.
"""

import errno
import os
import shlex
import shutil
import signal
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from passlab.measure import counters, launcher, output
from passlab.measure.answer import Answer
from passlab.measure.cores import Cores
from passlab.measure.habits import Habits
from passlab.measure.launcher import Launch, Outcome
from passlab.measure.output import Difference
from passlab.measure.workspace import Workspace
from passlab.measure.written import Written
from passlab.model.runs import Limits, Row, Subject
from passlab.model.schema import DOES_NOT_FIT
from passlab.support import cache, trees
from passlab.support.errors import PasslabError, ToolError

OUT_OF_HEAP = 86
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


def _with_options(environment: Mapping[str, str], more: Mapping[str, str]) -> dict[str, str]:
    joined = {name: ",".join(filter(None, [environment.get(name), more[name]])) for name in more}
    return {**environment, **joined}


class Runner:
    """The variant comes from a `Snapshot`. `first` is the answer of its first right run."""

    def __init__(self, subject: Subject, folder: Path) -> None:
        assert subject.spec
        self.spec, self.subject = subject.spec, subject
        executable = subject.executable
        self.digest = cache.file_digest(executable) if executable else subject.build_id
        self.heap_bytes = subject.heap_bytes
        self.first: Answer | None = None
        self.reported: set[str] | None = None
        self.habits = Habits(self.spec.limits)
        self.folder, self._aside = folder / "run", folder
        self.stage = folder.with_name("run")
        self._argv = [*(subject.command or ["../program"]), *self.spec.args]
        self.folder.mkdir(parents=True)
        self._workspace = Workspace(self.folder / "work", folder, subject.cwd, self.spec.inputs)

    def link(self, layout_seed: int | None = None) -> None:
        """Write the executable anew even without a seed: where its pages lie in memory matters."""
        program = self.folder / "program"
        program.unlink(missing_ok=True)
        if self.subject.relink and layout_seed is not None:
            try:
                self.subject.relink(layout_seed, program)
            except ToolError as error:
                if error.transient:
                    raise
                raise RunFailed("relink-failed", str(error).splitlines()[0], str(error)) from None
        elif self.subject.executable:
            shutil.copyfile(self.subject.executable, program)
            program.chmod(0o755)

    def run(
        self, *, cores: Cores, padding: int = 0, count: bool = False, watch_tasks: bool = False
    ) -> Row:
        """One checked run."""
        outcome = self.launch(padding=padding, cores=cores, count=count, watch_tasks=watch_tasks)
        return self.row(outcome, cores)

    def row(self, outcome: Outcome, cores: Cores) -> Row:
        """Check the last run, and give its figures."""
        self.check(outcome)
        self.habits.observe(outcome)
        return {
            "cpu": cores[0] if len(cores) == 1 else None,
            "wall_s": outcome.wall_s,
            "cpu_s": outcome.cpu_s,
            "max_rss_bytes": outcome.max_rss_bytes,
            **outcome.counts,
            "heap_limit_bytes": self.heap_bytes,
            **self._counters(),
        }

    def launch(
        self,
        *,
        cores: Cores,
        padding: int = 0,
        count: bool = False,
        watch_tasks: bool = False,
        wrapper: Sequence[str] = (),
        limits: Limits | None = None,
        asking: Mapping[str, str] = {},
    ) -> Outcome:
        """`asking` has further variables, or further options for those that are set."""
        usual = self.prepared(self.stage, cores=cores, padding=padding, count=count)
        argv, limits = [*wrapper, *usual.argv], limits or usual.limits
        usual = replace(usual, environment=_with_options(usual.environment, asking))
        # A path can reach a program's output, and its length moves the stack.
        self.folder.rename(self.stage)
        try:
            return launcher.alone(replace(usual, argv=argv, limits=limits, watch_tasks=watch_tasks))
        finally:
            self.stage.rename(self.folder)

    def prepared(self, place: Path, *, cores: Cores, padding: int, count: bool) -> Launch:
        """Make ready for a run, at whose start the folder is at `place`."""
        self._refresh()
        return Launch(
            self._argv,
            cwd=place / "work",
            environment={**self._environment(), "PASSLAB_PADDING": "x" * padding},
            stdin=self.spec.stdin,
            stdout=place / "stdout",
            stderr=place / "stderr",
            limits=self.spec.limits,
            cores=cores,
            count=count,
        )

    def last_answer(self) -> Answer:
        return Answer(self.folder / "stdout", Written.by_last_run(self._workspace, self.spec))

    def check(self, outcome: Outcome) -> None:
        self.check_ended(outcome)
        answer = self.last_answer()
        if self.first and answer.is_identical(self.first):
            return
        if wrong := output.message(self._differences(answer)):
            raise self._failure("wrong-output", wrong)
        if not self.first:
            self.first = answer.keep(self._aside / "first")
            self._workspace.keep_bytecode()

    def check_ended(self, outcome: Outcome) -> None:
        """Fail unless the program exited by itself, with its own status and with its children."""
        limits = self.spec.limits
        passed = {
            "timeout": f"ran past its limit of {limits.time_s:g} s",
            "memory-limit": f"used more than {limits.memory_bytes / 2**20:g} MiB of memory",
            "output-limit": f"wrote more than {limits.output_bytes / 2**20:g} MiB to one file",
        }
        # A shell passes on the signal that the limit sent to its child.
        by_child = outcome.status == 128 + signal.SIGXFSZ != self.spec.expected_status
        if (cap := "output-limit" if by_child else outcome.stopped) in passed:
            raise self._failure(cap, passed[cap])
        status = outcome.status
        if self.subject.command and self.spec.expected_status == 128 - status > 128:
            status = self.spec.expected_status  # as the shell whose place it took would say
        if status < 0:
            number = -status
            message = f"was killed by signal {number} ({signal.strsignal(number)})"
            raise self._failure("killed" if number in _FROM_OUTSIDE else "crashed", message)
        if self.heap_bytes and status == OUT_OF_HEAP != self.spec.expected_status:
            raise self._failure(
                DOES_NOT_FIT, f"its heap of {self.heap_bytes / 2**20:.3g} MiB is too small"
            )
        if status != self.spec.expected_status:
            expected = f"its `exit_status` is {self.spec.expected_status}"
            raise self._failure("crashed", f"exited with status {status}, but {expected}")
        if outcome.stopped:
            message = f"left a child running, which it must wait for: {outcome.left_running}"
            raise self._failure(outcome.stopped, message)

    def count_with_cachegrind(self, cores: Cores) -> int:
        """Instructions run by the program and its children, in the natural function order."""
        self.link()
        profiles = self._aside / "cachegrind"
        profiles.mkdir()
        wrapper = [
            *("valgrind", "--quiet", "--tool=cachegrind", "--cache-sim=no", "--vgdb=no"),
            *("--trace-children=yes", f"--cachegrind-out-file={profiles}/%p"),
        ]
        limits, factor = self.spec.limits, _CACHEGRIND_SLOWDOWN
        slower = replace(limits, time_s=limits.time_s * factor, linger_s=limits.linger_s * factor)
        try:
            self.check(self.launch(cores=cores, wrapper=wrapper, limits=slower))
            try:
                return counters.of_cachegrind(profiles)
            except PasslabError as error:
                raise self._failure("bad-metrics", str(error)) from None
        except RunFailed as failed:
            message = f"under Cachegrind: {failed.message}"
            raise RunFailed(failed.status, message, failed.log) from None

    def _differences(self, answer: Answer) -> Iterator[Difference]:
        spec = self.spec
        printed = spec.expected_output
        if printed and spec.expected_files:
            files = Written.load(spec.expected_files, self._workspace.given, spec)
            yield from answer.differences(Answer(printed, files), "the reference build")
            return
        if printed and (found := output.difference(printed, answer.printed, spec, edited=True)):
            yield found
        if self.first:
            yield from answer.differences(self.first, "its first run")

    def _refresh(self) -> None:
        for entry in self.folder.iterdir():
            if entry.name not in ("program", "work"):
                trees.remove(entry)
        (self.folder / "tmp").mkdir()
        (self.folder / "cache").mkdir()
        self._workspace.restore()
        if self.spec.metrics_file:
            (self._workspace.folder / self.spec.metrics_file).unlink(missing_ok=True)

    def _environment(self) -> dict[str, str]:
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment |= {"LC_ALL": "C.UTF-8", "TMPDIR": str(self.stage / "tmp")}
        environment |= {"XDG_CACHE_HOME": str(self.stage / "cache")}
        environment |= self.subject.environment
        if self.subject.counters == "ocamlopt":
            return _with_options(environment, {"OCAMLRUNPARAM": counters.OCAML_STATISTICS})
        ours = [f"stats={self.stage / 'stats'}"] * (self.subject.counters == "passlab")
        ours += [f"heap={self.heap_bytes}"] * bool(self.heap_bytes)
        return _with_options(environment, {"PASSLAB_GC": ",".join(ours)} if ours else {})

    def _counters(self) -> Row:
        try:
            row = counters.of_passlab(self.folder / "stats")
            if self.subject.counters == "ocamlopt":
                row |= counters.of_ocamlopt(
                    self._tail("stderr"), self.subject.executable, self.subject.environment
                )
            if self.spec.metrics_file:
                row |= counters.of_program(self._workspace.folder / self.spec.metrics_file)
        except (PasslabError, ValueError) as error:
            raise self._failure("bad-metrics", str(error)) from None
        if self.reported is None:
            self.reported = set(row)
        if wrong := counters.unsteady(self.reported, set(row)):
            raise self._failure("bad-metrics", wrong)
        return row

    def _tail(self, stream: str) -> str:
        with (self.folder / stream).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_BYTES))
            return file.read().decode(errors="replace")

    def _failure(self, status: str, message: str) -> RunFailed:
        # A program that could not write is not at fault, and must not be recorded as failed.
        if shutil.disk_usage(self.folder).free < _NEARLY_FULL_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.folder))
        log = [message, f"command: {shlex.join(self._argv)}"]
        if self.heap_bytes:
            log.append(f"heap: {self.heap_bytes} bytes")
        for stream in ("stdout", "stderr"):
            if text := self._tail(stream):
                log += [f"--- end of {stream} ---", text.rstrip("\n")]
        return RunFailed(status, message, "\n".join(log) + "\n")
