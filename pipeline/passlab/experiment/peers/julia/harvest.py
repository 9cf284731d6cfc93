"""Harvesting methods' IR on both sides of Julia's root placement.

One process saves at most `BATCH` methods, and only one runs at a time. A sample depends only on
the Julia, the seed and the script: the processor is fixed, since the vectoriser looks at it.
"""

import json
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from passlab.compiler import ir, target
from passlab.experiment.peers.julia.host import DUMPS, Julia
from passlab.support.errors import PasslabError
from passlab.support.files import read_text, write_atomic

BATCH = 100
INDEX = "index.json"

_SCRIPT = Path(__file__).with_name("harvest.jl")


@dataclass(frozen=True)
class Method:
    """`pass_s` is the time of Julia's own pass, as LLVM's tracer saw it."""

    stem: str
    symbol: str
    name: str
    file: str
    line: int
    pass_s: float | None

    def before(self, folder: Path) -> Path:
        return folder / f"{self.stem}.before.ll"

    def after(self, folder: Path) -> Path:
        return folder / f"{self.stem}.after.ll"


def harvest(
    julia: Julia, folder: Path, count: int, seed: int, script: Path | None = None
) -> list[Method]:
    """Save up to `count` methods that need a root frame: Julia's own, or else `script`'s."""
    if script is not None:
        read_text(script)
    methods: list[Method] = []
    position = 0
    while (wanted := min(BATCH, count - len(methods))) > 0:
        with tempfile.TemporaryDirectory() as scratch:
            batch = Path(scratch)
            arguments = [str(seed), str(position), str(wanted)]
            arguments += [str(script.absolute())] if script else []
            julia.run(_SCRIPT, batch, arguments, llvm_options=DUMPS, cpu=target.FIXED_CPU)
            if not (batch / "batch.tsv").exists():
                raise PasslabError(f"{script or julia}: exited before any method was harvested")
            rows = [line.split("\t") for line in read_text(batch / "batch.tsv").splitlines()]
            for row in rows:
                position = int(row[0])
                methods.append(_save(julia, row, batch, folder, f"{len(methods) + 1:04}"))
        if len(rows) < wanted:
            break
    if not methods and script:
        raise PasslabError(f"{script}: it calls no method of its own that needs a root frame")
    if not methods:
        raise PasslabError(f"{julia} is refused: it shows no IR around a LateLowerGCFrame pass")
    write_atomic(folder / INDEX, json.dumps([asdict(method) for method in methods], indent=1))
    return methods


def harvested(folder: Path) -> list[Method]:
    """The methods that an earlier harvest left in `folder`."""
    return [Method(**fields) for fields in json.loads(read_text(folder / INDEX))]


def _save(julia: Julia, row: list[str], batch: Path, folder: Path, stem: str) -> Method:
    position, symbol, name, file, line, microseconds = row
    seconds = int(microseconds) / 1e6 if microseconds else None
    method = Method(stem, symbol, name, file, int(line), seconds)
    for side, path in (("before", method.before(folder)), ("after", method.after(folder))):
        try:
            text = alone(read_text(batch / f"{position}.{side}.ll"), symbol)
        except ir.IRError as problem:
            raise unreadable(julia, method, problem) from None
        write_atomic(path, text)
    return method


def unreadable(julia: Julia, method: Method, problem: ir.IRError) -> PasslabError:
    return PasslabError(
        f"{julia} is refused: passlab cannot read its dialect in {method.name} "
        f"({method.file}:{method.line}): {problem}"
    )


def alone(text: str, symbol: str) -> str:
    """A module with `symbol` as its only definition.

    The wrappers and thunks around a method are at other stages of Julia's pipeline in each dump.
    """
    module = ir.parse(text, symbol)
    for function in module.definitions:
        if function.name != symbol:
            module.remove({function.name})
            if function.spelling in str(module):
                module.add(f"declare void {function.spelling}()")
    return str(module)
