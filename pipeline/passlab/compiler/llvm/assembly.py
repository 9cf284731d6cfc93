"""The symbols that a module's assembly uses and defines. LLVM's linker sees none of them."""

import re
from dataclasses import dataclass, field

from passlab.compiler import ir

WORD = re.compile(r"[A-Za-z_.][\w.$]*")

_ASSEMBLY = re.compile(r'asm(?<![-\w$.%@"]asm)(?:\s++[a-z]++)*+\s*+("[^"]*+")')
_NO_SYMBOLS = re.compile(r'"(?:[^"\\\n]|\\.)*"|(?:#|//).*|/\*(?s:.*?)\*/|[%\\]\w+')
_UNIQUE_OR_OPERAND = re.compile(r"[\w.]*\$\{[^}]*\}[\w.]*")
_NAME = re.compile(rf"(?<![\w@.]){WORD.pattern}")
_STATEMENT = re.compile(r"\s*((?:[\w.$]+\s*:\s*)*)([\w.$]*)\s*(.*)")


def assembly_in(text: str) -> str:
    """All the assembly in a module's text, at its top level and in its functions."""
    return "\n".join(map(ir.unquote, _ASSEMBLY.findall(text)))


@dataclass
class Symbols:
    """`labels` may be defined once only, unlike `values`. `versions` are those of `.symver`."""

    used: set[str] = field(default_factory=set)
    labels: set[str] = field(default_factory=set)
    values: dict[str, str] = field(default_factory=dict)
    exported: set[str] = field(default_factory=set)
    versions: dict[str, str] = field(default_factory=dict)


def symbols_in(text: str) -> Symbols:
    found, guarded = Symbols(), set()
    code = _UNIQUE_OR_OPERAND.sub("0", _NO_SYMBOLS.sub("", assembly_in(text)))
    for statement in filter(None, map(_STATEMENT.match, re.split("[\n;]", code))):
        labels, operation, operands = statement.groups()
        names = _NAME.findall(operands)
        found.labels.update(_NAME.findall(labels))
        found.used.update(names)
        if operands.startswith("="):
            found.values[operation] = operands[1:].strip()
        elif operation in (".set", ".equ", ".symver") and names:
            table = found.versions if operation == ".symver" else found.values
            table[names[0]] = operands.partition(",")[2].strip()
        elif operation in (".macro", ".lcomm", ".equiv"):
            found.labels.update(names[:1])
        elif operation in (".globl", ".global", ".weak"):
            found.exported.update(names)
        elif operation == ".ifndef":
            guarded.update(names)
    found.labels -= guarded
    found.used = (found.used | found.labels | found.values.keys()) - guarded
    return found
