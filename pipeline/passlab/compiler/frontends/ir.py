"""The front end for LLVM IR, as text or bitcode: the chosen LLVM verifies and reprints it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from passlab.compiler.facts import Facts
from passlab.compiler.frontends.protocol import Translation, module_of
from passlab.compiler.llvm import inputs, pointers
from passlab.compiler.llvm.backend import select
from passlab.compiler.llvm.tools import Task, shown
from passlab.model import axes
from passlab.model.request import BuildRequest
from passlab.support.cache import reads
from passlab.support.errors import PasslabError


def translate(request: BuildRequest, sources: Sequence[Path]) -> Iterator[Translation]:
    backend = select(request.settings)

    def write(source: Path, output: Path, task: Task) -> Facts:
        output.write_text(inputs.reprinted(source, output, backend, task), encoding="utf-8")
        written = inputs.parse(inputs.text_of(source, task) or "", task)
        return Facts(functions={f.name: {"line": f.line} for f in written.definitions})

    return (module_of(request, source, write, backend.identity) for source in sources)


def in_dialect(text: str) -> bool:
    """Whether IR text uses the GC dialect, and so needs roots."""
    return "addrspace(10)" in text or "@julia." in text


@dataclass(frozen=True)
class _Glance:
    """What a file's text shows at once. Bitcode shows nothing, and so rules nothing out."""

    mode: pointers.Mode | None = None
    dialect: bool = True
    generic_calls: bool = True


@reads.by_stamp
def _glance(file: Path) -> _Glance:
    try:
        text = inputs.text_of(file, Task("frontend", str(file)))
    except PasslabError:
        text = None  # a broken source fails its own build, not the plan of all the others
    if text is None:
        return _Glance()
    return _Glance(pointers.mode_of(text), in_dialect(text), "@julia.call" in text)


def lacks(sources: Sequence[Path]) -> Iterator[str]:
    if not any(_glance(source).dialect for source in sources):
        yield axes.DIALECT
    if not any(_glance(source).generic_calls for source in sources):
        yield axes.GENERIC_CALLS


def check(request: BuildRequest, sources: Sequence[Path]) -> None:
    modes = {shown(source): _glance(source).mode for source in sources}
    pointers.check_modes(modes, typed=select(request.settings).typed)
