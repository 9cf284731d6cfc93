"""An instruction's meaning."""

from collections.abc import Sequence
from dataclasses import dataclass

from passlab.compiler.ir.operands import Operand


@dataclass(slots=True)
class Parts:
    """Operands are in the order of the text; a call's are its arguments. `labels` are a
    terminator's successors, or a phi's blocks (one an operand)."""

    type: str
    operands: Sequence[Operand]
    labels: Sequence[str] = ()
    flags: str = ""  # keywords before the first type: a predicate, a calling convention...
    element_type: str = ""  # what an alloca holds, a GEP indexes, or a call's function type
    indices: Sequence[int] = ()  # of extractvalue and insertvalue
    callee: str = ""
    attributes: str = ""  # of a call site, with groups (#N) not expanded
    bundles: Sequence[tuple[str, Sequence[Operand]]] = ()
