"""Sides from git refs: each is built by its own code, then both are timed here, interleaved.

The work lives in a cache folder named after the request until the comparison has been timed, so
the same command after an interruption finds its completed rounds.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import TypeAdapter

from passlab.analysis.sides import Entry, Key, Side, Sides
from passlab.experiment.revisions import Trees
from passlab.measure import host, interleave
from passlab.model import schema
from passlab.model.runs import Measurement, RunSpec, Variant
from passlab.model.sampling import Sampling
from passlab.support import cache, toolchains
from passlab.support.errors import PasslabError, ToolError
from passlab.support.git import Repository
from passlab.workflow.builder import PROTOCOL

_SOURCE_ROOT = "pipeline"


@dataclass(frozen=True)
class Request:
    """`overrides` are laid over both configs, and `sampling` over the base's settings."""

    base: str
    head: str
    merge_base: bool = False
    static: bool = False
    overrides: Mapping[str, Any] = field(default_factory=dict)
    sampling: Mapping[str, Any] = field(default_factory=dict)


def build_and_time(request: Request) -> Sides:
    toolchains.require_supported()
    here = Path.cwd()
    repository = Repository.holding(here)
    base, head = repository.commit(request.base), repository.commit(request.head)
    base_name = request.base
    if request.merge_base:
        base, base_name = repository.merge_base(base, head), "merge base"
    work = cache.root() / "compare" / cache.digest([str(here), base, head, repr(request)])
    work.mkdir(parents=True, exist_ok=True)
    with FileLock(work.with_suffix(".lock")):
        with ExitStack() as stack:
            builders = []
            for role, name, commit in (("base", base_name, base), ("head", request.head, head)):
                label = f"{name} ({commit[:10]})" if commit else "uncommitted work"
                _say(f"Building {label}")
                tree = stack.enter_context(_scratch(work / role))
                repository.export(commit, tree)
                products = stack.enter_context(_scratch(work / f"{role}.built"))
                project = tree / here.relative_to(repository.top)
                builders.append(stack.enter_context(_started(label, tree, project)))
                builders[-1].start_building(request, products, backwards=role == "head")
            first, second = builders
            sides = Sides(first.finish_building(), second.finish_building(), together=True)
            trees = Trees(repository.top, work / "base", work / "head")
            trees.refuse_shared([*first.outside, *second.outside])
            sides.identical = trees.identical(sides, first.variants, second.variants)
            _time(sides, first, second, request, work)
        shutil.rmtree(work)
    return sides


class _Builder:
    """The near end of `passlab.workflow.builder`."""

    def __init__(
        self, label: str, process: "subprocess.Popen[str]", tree: Path, package: Path
    ) -> None:
        self.label, self._process, self._tree, self._package = label, process, tree, package
        self.variants: dict[Key, Variant] = {}
        self._turn = threading.Lock()
        self.static = False
        self.skipped: list[str] = []
        self.outside: list[str] = []

    def start_building(self, request: Request, products: Path, *, backwards: bool) -> None:
        workers = max(1, len(os.sched_getaffinity(0)) // 2)
        where = {"folder": str(products), "workers": workers, "backwards": backwards}
        self._send({"protocol": PROTOCOL, "overrides": request.overrides, **where})

    def finish_building(self) -> Side:
        answer = self._receive()
        if answer["protocol"] != PROTOCOL:
            raise PasslabError(f"{self.label}: its passlab is too far in version from this one")
        if Path(answer["package"]).resolve() != self._package.resolve():
            raise PasslabError(
                f"{self.label}: Python ran {answer['package']}, not this side's code"
            )
        self.static, self.skipped = answer["static"], answer["skipped"]
        known = {k: v for k, v in answer["sampling"].items() if k in Sampling.model_fields}
        side = Side(self.label, {}, sampling=Sampling.model_validate(known))
        for number, described in enumerate(answer["entries"]):
            key = Key(*described["key"])
            self.outside += described.get("outside", [])
            functions = described["functions"].copy
            side.entries[key] = Entry(described["build"], described["log"], (), functions)
            if side.entries[key].ok:
                self.variants[key] = self._variant(number, described)
        return side

    def _variant(self, number: int, described: Mapping[str, Any]) -> Variant:
        def relink(seed: int, output: Path) -> None:
            with self._turn:
                self._send({"entry": number, "seed": seed, "output": str(output)})
                self._receive()

        given = described["variant"]
        known = {f.name: given[f.name] for f in fields(Variant) if f.name in given}
        spec = described["spec"] | {"version": described["build"]["source_digest"]}
        known |= {"relink": relink if given["relink"] else None, "spec": spec}
        return _VARIANT.validate_python(known)

    def _send(self, request: Mapping[str, Any]) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # The missing answer reports it.
            print(json.dumps(request), file=self._process.stdin, flush=True)

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line.endswith("\n"):
            raise ToolError(f"{self.label}: its passlab ended without an answer", transient=True)
        answer: dict[str, Any] = json.loads(line)
        if "error" in answer:
            message = answer["error"].replace(f"{self._tree}/", "")
            raise ToolError(f"{self.label}: {message}", transient=answer["transient"])
        return answer


_VARIANT = TypeAdapter(Variant)


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _started(label: str, tree: Path, project: Path) -> Iterator[_Builder]:
    """A tree that holds passlab's source is built by it; any other by the passlab that runs."""
    package = tree / _SOURCE_ROOT / "passlab"
    if not package.is_dir():
        package = Path(__file__).parents[1]
    if not (package / "workflow" / "builder.py").is_file():
        raise PasslabError(f"{label}: its passlab is older than `passlab compare`")
    if not (project / "config.yaml").is_file():
        raise PasslabError(f"{label} has no {project.relative_to(tree) / 'config.yaml'}")
    # Ahead of an editable install, which would give both sides the same code.
    ahead = [str(package.parent)] if package.is_relative_to(tree) else []
    search = os.pathsep.join(filter(None, [*ahead, os.environ.get("PYTHONPATH")]))
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "passlab.workflow.builder"],
        cwd=project,
        env=os.environ | {"PYTHONPATH": search, "PASSLAB_CACHE": str(cache.root())},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        yield _Builder(label, process, tree, package)
    finally:
        process.terminate()
        process.communicate()  # the end of its input stops a builder that missed the signal


def _time(sides: Sides, first: _Builder, second: _Builder, request: Request, work: Path) -> None:
    if skipped := sorted({*first.skipped, *second.skipped}):
        sides.warnings.append(f"These experiments run no program and are left out: {skipped}.")
    sides.base.host = sides.head.host = host.facts()
    if request.static or first.static:
        return
    sides.warnings += sides.base.host["warnings"]
    # Twice the variants of an ordinary run get twice its time.
    doubled = {"budget_s": 2 * sides.base.sampling.budget_s}
    sampling = sides.base.sampling.model_copy(update=doubled | dict(request.sampling))
    # Those that run the same source on the same input in BASE are timed together, with HEAD's.
    groups: dict[tuple[str, str], list[tuple[Side, Key, Variant]]] = defaultdict(list)
    for side, builder in ((sides.base, first), (sides.head, second)):
        for key, variant in builder.variants.items():
            source = sides.base.entries.get(key, side.entries[key]).build["source_digest"]
            groups[key.program, source].append((side, key, variant))
    for group, members in groups.items():
        timed = members[0][0] is not members[-1][0]
        _say(f"{'Timing' if timed else 'Verifying'} {group[0]}")
        names = [f"{'BASE' if s is sides.base else 'HEAD'} {key.setting}" for s, key, _ in members]
        variants = [replace(v, name=name) for name, (_, _, v) in zip(names, members, strict=True)]
        journal = work / f"{cache.digest(group)}.jsonl"
        result = interleave.measure(
            RunSpec(group[0]), {"": variants}, sampling, journal, timed=timed
        )
        for name, (side, key, _) in zip(names, members, strict=True):
            _record(side, key, name, result, sampling)
        if control := _samples_of(schema.CONTROL, result):
            sides.controls[members[0][1]] = control


def _record(side: Side, key: Key, name: str, result: Measurement, sampling: Sampling) -> None:
    entry = side.entries[key]
    entry.samples = _samples_of(name, result)
    for failure in result.failures:
        if failure.variant == name:
            entry.build["status"], entry.log = failure.status, failure.log
    built_in = {column.name for column in (*schema.KEYS, *schema.TABLES["samples"])}
    for metric in {name for row in entry.samples for name in row} - built_in:
        rises = sampling.should_rise(metric)
        side.extra_metrics[metric] = {"better": "higher" if rises else "lower", "exact": False}


def _samples_of(variant: str, result: Measurement) -> list[dict[str, Any]]:
    return [row for row in result.samples if row["variant"] == variant]


def _say(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)
