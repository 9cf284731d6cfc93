"""Taking in IR that passlab did not write: users' files, and the output of their passes.

What comes out has been verified, is printed by the chosen LLVM, and is for our one target.
"""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from passlab.compiler import ir, target
from passlab.compiler.ir.lexer import MAX_TEXT_BYTES, drop_block_comments
from passlab.compiler.ir.nesting import check_nesting
from passlab.compiler.llvm import floats, pointers
from passlab.compiler.llvm.backend import Backend
from passlab.compiler.llvm.speed import beside
from passlab.compiler.llvm.tools import Task
from passlab.support import cache
from passlab.support.cycles import no_cycle_collection
from passlab.support.errors import PasslabError, ToolError
from passlab.support.files import read_text

_BITCODE = (b"BC", b"\xde\xc0\x17\x0b")
_ONLY_COMMENTS = re.compile(r"(?:\s++|;[^\n]*+)*+")
_TARGET = re.compile(r'^[ \t]*target\s+(triple|datalayout)\s*=\s*"([^"]*)"\n?', re.MULTILINE)


def stash(content: str | bytes, name: str) -> Path:
    """A lasting file with this content, so that a command in an error message can be run later."""
    data = content.encode() if isinstance(content, str) else content
    key = [name, hashlib.sha256(data).hexdigest()]
    return cache.cached("text", key, lambda out: (out / name).write_bytes(data)) / name


def text_of(file: Path, task: Task) -> str | None:
    """The text of an IR file, or None if it is bitcode. Empty and oversized files are refused, and
    so is nesting that could overflow LLVM's stack."""
    where = str(task)
    try:
        size = file.stat().st_size
        with file.open("rb") as stream:
            start = stream.read(4)
    except OSError as error:
        raise PasslabError(f"{where}: {error.strerror}") from None
    if size > MAX_TEXT_BYTES:
        raise PasslabError(f"{where}: larger than the limit of {MAX_TEXT_BYTES >> 20} MiB")
    if start.startswith(_BITCODE):
        return None
    text = read_text(file)
    if _ONLY_COMMENTS.fullmatch(text):
        raise PasslabError(f"{where}: the file is empty: it holds no LLVM IR")
    try:
        check_nesting(drop_block_comments(text), where)
    except ir.IRError as error:
        raise ToolError(error.cause) from None  # like any other module that LLVM cannot take
    return text


@contextmanager
def verified(file: Path, backend: Backend, task: Task) -> Iterator[str]:
    """A module's text, as its author wrote it if it is not bitcode. LLVM reads the module during
    the block, which ends in an error if it is not valid."""
    text = text_of(file, task)
    if text is None:
        with TemporaryDirectory(prefix="passlab-") as folder:
            yield reprinted(file, Path(folder, "module.ll"), backend, task)
        return
    _check_header(text, backend, task)

    def verify() -> None:
        with _explained(task):
            backend.verify(_as_llvm_reads(file, text, backend), task)

    with beside(verify, task):
        yield text


def reprinted(file: Path, scratch: Path, backend: Backend, task: Task) -> str:
    """The text of a valid module, as `backend` prints it. `scratch` is a file to write to."""
    text = text_of(file, task)
    if text is not None:
        _check_header(text, backend, task)
    with _explained(task):
        source = file if text is None else _as_llvm_reads(file, text, backend)
        backend.reprint(source, scratch, task)
    printed = scratch.read_text(encoding="utf-8")
    scratch.unlink()
    _check_header(printed, backend, task)
    return printed


def with_our_target(text: str) -> str:
    """Printed IR with the triple and data layout that the code generator will assume."""
    layout = dict(_TARGET.findall(text)).get("datalayout", "")
    own_spaces = [spec for spec in layout.split("-") if spec.startswith("ni:")]
    extra = "".join(f"-{spec}" for spec in own_spaces if spec != target.NON_INTEGRAL)
    header = (
        f'target datalayout = "{target.DATA_LAYOUT}{extra}"\ntarget triple = "{target.TRIPLE}"\n'
    )
    return header + _TARGET.sub("", text)


def _as_llvm_reads(file: Path, text: str, backend: Backend) -> Path:
    """`file`, or a copy without what this LLVM would reject: a byte order mark, or newer floats."""
    readable = floats.in_old_spelling(text) if backend.major < floats.FIRST_VERSION else text
    is_same = readable == text and len(text.encode()) == file.stat().st_size
    return file.absolute() if is_same else stash(readable, file.name)


def _check_header(text: str, backend: Backend, task: Task) -> None:
    if backend.typed and pointers.mode_of(text) == "opaque":
        raise PasslabError(pointers.opaque_in_typed(task.stage, task.subject))
    for key, value in _TARGET.findall(text):
        if key == "triple":
            foreign = not target.OUR_TRIPLES.fullmatch(value)
        else:
            foreign = any(map(target.FOREIGN_LAYOUT.fullmatch, value.split("-")))
        if foreign:
            raise PasslabError(
                f'{task}: target {key} = "{value}" is for another target; '
                f"make the file again for {target.TRIPLE}"
            )


@contextmanager
def _explained(task: Task) -> Iterator[None]:
    """Leads a failure with its cause, where LLVM's own words would leave the user guessing."""
    try:
        yield
    except ToolError as error:
        if "only supported in -opaque-pointers mode" in error.output:
            error.cause = f"{pointers.opaque_in_typed(task.stage, task.subject)}\n{error.cause}"
        raise


def parse(text: str, task: Task) -> ir.Module:
    """`text` as a module whose errors name the stage and the user's file."""
    with no_cycle_collection():
        return ir.parse(text, str(task))
