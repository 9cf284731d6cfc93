"""Reading a file that should hold IR text, for the commands that run no LLVM."""

from pathlib import Path

from passlab.compiler.ir.lexer import IRError
from passlab.support.files import read_text


def read_ir(source: Path) -> str:
    """An empty file is refused: it is what a tool that failed leaves behind."""
    if source.suffix.lower() == ".bc":
        raise IRError(f"{source}: this is bitcode; turn it into text with llvm-dis")
    text = read_text(source)
    if not text.strip():
        raise IRError(f"{source}: the file is empty")
    return text
