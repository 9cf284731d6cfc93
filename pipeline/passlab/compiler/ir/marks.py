"""Marks each instruction with its source function, so that code can be told apart once inlined.

The marks are debug locations, which LLVM carries along and does not act on. A function's "line" is
its number among the marks. A front end that inlines by itself says so in comments: OWN names the
function, and INLINED names the source of the rest of a block.
"""

import re
from urllib.parse import quote, unquote

from passlab.compiler import ir
from passlab.compiler.ir.heads import add_attachment

OWN, INLINED = "; of ", "; in "

_NUMBERED = re.compile(r"^!(\d+) = ", re.MULTILINE)
_OWN = re.compile(rf"^  {OWN}(\S+)$", re.MULTILINE)
_INLINED = re.compile(rf"^  {INLINED}(\S+)\n(?:  .*\n)*+", re.MULTILINE)
# The last line of an instruction. What becomes of a phi belongs with the code around it.
_UNMARKED = re.compile(
    r'^  (?!\S+ = phi )(?: *+[^\s;"])(?:[^\n;"]++|"[^"\n]*+")*+(?<!\0)(?=(?:;.*)?\n(?!    |  \]))',
    re.MULTILINE,
)


def comment(kind: str, name: str) -> str:
    return kind + quote(name, safe="()")


def has_debug_info(text: str) -> bool:
    return '!"Debug Info Version"' in text


def marked(module: ir.Module, text: str) -> str:
    """`text` is the module's, which has no debug information of its own."""
    nodes = _Nodes(max(map(int, _NUMBERED.findall(text)), default=0) + 1)
    for function in module.definitions:
        body = function.body or ""
        own = _OWN.search(body)
        scope = nodes.subprogram(unquote(own[1]) if own else function.name)
        add_attachment(function, f"!dbg !{scope}")
        function.body = _marked_body(body, scope, own[1] if own else "", nodes)
    return f"{module}\n{nodes}"


def _marked_body(body: str, scope: int, name: str, nodes: "_Nodes") -> str:
    outer = nodes.add(f"!DILocation(line: {scope}, scope: !{scope})")
    places = {name: outer}

    def inlined(block: re.Match[str]) -> str:
        parts = []
        for part in block[0].split(f"  {INLINED}")[1:]:
            source, _, code = part.partition("\n")
            if source not in places:
                inner = nodes.shared(unquote(source))
                where = f"line: {inner}, scope: !{inner}, inlinedAt: !{outer}"
                places[source] = nodes.add(f"!DILocation({where})")
            parts.append(_UNMARKED.sub(rf"\g<0>, !dbg !{places[source]}\0", code))
        return "".join(parts)

    return _UNMARKED.sub(rf"\g<0>, !dbg !{outer}", _INLINED.sub(inlined, body)).replace("\0", "")


class _Nodes:
    """The metadata that marking adds, numbered from `first`."""

    def __init__(self, first: int) -> None:
        self._first, self._texts = first, list[str]()
        self._shared: dict[str, int] = {}
        self._file = self.add('!DIFile(filename: "marks", directory: "")')
        self._unit = self.add(
            f"distinct !DICompileUnit(language: DW_LANG_C99, file: !{self._file}, "
            "isOptimized: true, emissionKind: LineTablesOnly)"
        )
        self._type = self.add("!DISubroutineType(types: !{})")
        self._version = self.add('!{i32 2, !"Debug Info Version", i32 3}')

    def add(self, text: str) -> int:
        self._texts.append(text)
        return self._first + len(self._texts) - 1

    def subprogram(self, name: str) -> int:
        data = name.lstrip("\x01").encode(errors="surrogateescape")
        spelt = re.sub(rb'[^ -~]|["\\]', lambda byte: b"\\%02X" % byte[0][0], data).decode()
        return self.add(
            f'distinct !DISubprogram(name: "{spelt}", scope: !{self._file}, file: !{self._file}, '
            f"line: {self._first + len(self._texts)}, type: !{self._type}, "
            f"spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !{self._unit})"
        )

    def shared(self, name: str) -> int:
        if name not in self._shared:
            self._shared[name] = self.subprogram(name)
        return self._shared[name]

    def __str__(self) -> str:
        named = f"!llvm.dbg.cu = !{{!{self._unit}}}\n!llvm.module.flags = !{{!{self._version}}}\n"
        return named + "".join(f"!{n} = {t}\n" for n, t in enumerate(self._texts, self._first))
