"""Reading a module's text into entities, and printing it back.

A module that was not edited prints as it came, but for line endings, a byte order mark and
/* */ comments.
"""

import re
from functools import cached_property

from passlab.compiler.ir.decode import TYPED_POINTERS
from passlab.compiler.ir.entities import Entity, Function, Kind, Symbol
from passlab.compiler.ir.instruction import Instruction, Origin
from passlab.compiler.ir.lexer import (
    MAX_TEXT_BYTES,
    NAME,
    UNBALANCED,
    IRError,
    Malformed,
    drop_block_comments,
    group_end,
    quote,
    split_commas,
    strip_comments,
    tokens,
    unquote,
)
from passlab.compiler.ir.nesting import check_nesting

_TRIVIA = re.compile(r"(?:\s++|;[^\n]*+)*+")
_STARTS = (
    rf"(?:[@$%]{NAME}|[!^][-\w$.\\]++){_TRIVIA.pattern}="
    r"|(?:define|declare|attributes|target|source_filename|module|uselistorder\w*)\b"
)
_START = re.compile(_STARTS)
_FLAT = re.compile(r'(?:[^\n"(\[{<)\]}>;]++|"[^"]*+"|\([^"(\[{<)\]}>;]*+\))*+')
_METADATA_RUN = re.compile(r"(?:\n![-\w$.]++ = [^\n]*+(?<=[)}])(?=\n!))*+")
_NAMED = re.compile(rf'(?:[^@";]++|"[^"]*+"|;[^\n]*+)*+@({NAME}){_TRIVIA.pattern}')
_DEFINED = re.compile(rf"[@$%]({NAME})\s*+=\s*+")
_SYMBOL_KIND = re.compile(r"(?:[a-z_]++\s*+(?:\([^)]*+\)\s*+)?+)*?(global|constant|alias|ifunc)\b")
_ATTRIBUTE_GROUP = re.compile(r"attributes\s*(#[0-9]+)\s*=\s*\{(.*)\}", re.DOTALL)
_ATTRIBUTE = re.compile(r'"[^"]*+"(?:="[^"]*+")?|[#\w]++(?:\([^)]*+\))?')
_NODE = re.compile(r"^[ \t]*(![-\w$.]++)\s*+=\s*+(.*(?:\n(?!\s*![-\w$.]++\s*=).*)*)", re.MULTILINE)
_REST_OF_LINE = r'(?:[^\n";]++|"[^"\n]*+")*+'
_BEFORE_NEXT = rf"(?={_TRIVIA.pattern}(?:{_STARTS}))"
_PRINTED = re.compile(
    rf"(?P<trivia>{_TRIVIA.pattern})("
    rf"@({NAME}) = (?:[a-z_]++ )*?(global|constant|alias) {_REST_OF_LINE}(?=\n){_BEFORE_NEXT}"
    rf'|declare [^@"\n;]*+@({NAME})\({_REST_OF_LINE}(?=\n){_BEFORE_NEXT}'
    rf'|define [^@"\n;]*+@({NAME})\([^\n;{{}}]*+(?=\{{\n)'
    r"|attributes (#[0-9]++) = \{([^\n]*)\}(?=\n))"
)
_TYPED_POINTER = re.compile(r'(?:[^";*]++|"[^"]*+"|;[^\n]*+)*+\*')


class Module:
    """`entities` is the whole text in order; `symbols` indexes the globals among them."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.entities: list[Entity] = []
        self.symbols: dict[str, Symbol] = {}
        self.types: dict[str, str] = {}  # "%name" to its definition
        self.origin = Origin(name, self.types)
        self.trailing = "\n"
        self._groups: dict[str, str] = {}
        self._attributes: dict[str, frozenset[str]] = {}

    def __str__(self) -> str:
        return "".join([entity.leading + entity.text for entity in self.entities]) + self.trailing

    @property
    def typed_pointers(self) -> bool:
        return TYPED_POINTERS in self.types

    @property
    def functions(self) -> list[Function]:
        """Declarations and definitions."""
        return [symbol for symbol in self.symbols.values() if isinstance(symbol, Function)]

    @property
    def definitions(self) -> list[Function]:
        return [function for function in self.functions if function.body is not None]

    def function(self, name: str) -> Function | None:
        symbol = self.symbols.get(name)
        return symbol if isinstance(symbol, Function) else None

    def target(self, key: str) -> str | None:
        """The module's "triple" or "datalayout"."""
        for entity in self.entities:
            if entity.kind == "other" and (words := tokens(entity.head))[:2] == ["target", key]:
                return unquote(words[-1])
        return None

    def attributes(self, text: str) -> frozenset[str]:
        """The attributes in `text`, with groups expanded. String ones keep their quotes."""
        if text not in self._attributes:
            words = _ATTRIBUTE.findall(text)
            for word in [word for word in words if word in self._groups]:
                words += _ATTRIBUTE.findall(self._groups[word])
            self._attributes[text] = frozenset(words)
        return self._attributes[text]

    def call_attributes(self, call: Instruction) -> frozenset[str]:
        """The function attributes of a call site and of its callee, if that is known."""
        callee = self.symbols.get(call.callee)
        inherited = callee.signature.attributes if isinstance(callee, Function) else ""
        return self.attributes(f"{call.parts.attributes} {inherited}")

    def parameter_attributes(self, call: Instruction, position: int) -> str:
        """Those of one argument, at the call and in the callee's declaration."""
        callee = self.function(call.callee)
        declared = callee.parameters[position : position + 1] if callee else []
        return " ".join(operand.attributes for operand in (call.operands[position], *declared))

    @cached_property
    def metadata(self) -> dict[str, str]:
        """Each node's text, by its name ("!12", "!llvm.module.flags")."""
        runs = [entity.head for entity in self.entities if entity.kind == "metadata"]
        return dict(_NODE.findall(strip_comments("\n".join(runs))))

    def metadata_operands(self, node: str) -> list[str]:
        """The operands of a tuple node, given by name or inline; none for any other node."""
        text = self.metadata.get(node, node).removeprefix("distinct").strip()
        return split_commas(text[2:-1].replace("\n", " ")) if text.startswith("!{") else []

    def add(self, text: str) -> None:
        """Append the entities that `text` spells."""
        _read_entities(self, "\n" + text)

    def declare(self, name: str, text: str) -> None:
        """Append `text`, which declares `name`, unless the module has that symbol."""
        if name not in self.symbols:
            self.add(text)

    def remove(self, names: set[str]) -> None:
        """Remove the symbols with these names."""
        gone = {self.symbols.pop(name) for name in names if name in self.symbols}
        self.entities = [entity for entity in self.entities if entity not in gone]


def parse(text: str, name: str = "<input>") -> Module:
    """Read a module. `name` is the file that errors name."""
    if len(text) > MAX_TEXT_BYTES:
        raise IRError(f"{name}: larger than the limit of {MAX_TEXT_BYTES >> 20} MiB of IR text")
    if text.startswith("BC"):
        raise IRError(f"{name}: this is bitcode; turn it into text with llvm-dis")
    text = drop_block_comments(text.removeprefix("\ufeff"))
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    check_nesting(text, name)
    module = Module(name)
    if "*" in text and _TYPED_POINTER.match(text):
        module.types[TYPED_POINTERS] = "opaque"
    module.trailing = _read_entities(module, text)
    return module


def _read_entities(module: Module, text: str) -> str:
    """Add the entities of `text` to `module`, and return what follows the last."""
    position, counted, line = 0, 0, 1
    while True:
        printed = _PRINTED.match(text, position)
        start = printed.end("trivia") if printed else _skip(_TRIVIA, text, position)
        if start == len(text):
            return text[position:]
        line += text.count("\n", counted, start)
        counted = start
        try:
            found = printed and _printed_entity(printed, module, line)
            entity, end = found or _read_entity(module, text, start, line)
        except Malformed as problem:
            excerpt = text[start : start + 80].partition("\n")[0]
            raise IRError(f"{module.name}:{line}: {problem}: {excerpt!r}") from None
        entity.leading = text[position:start]
        module.entities.append(entity)
        if (
            isinstance(entity, Symbol)
            and module.symbols.setdefault(entity.name, entity) is not entity
        ):
            raise entity.error(f"{entity.spelling} is defined twice")
        position = end


def _printed_entity(match: re.Match[str], module: Module, line: int) -> tuple[Entity, int] | None:
    """An entity in LLVM's own layout, which needs no matching of brackets."""
    _, head, variable, keyword, declared, defined, group, attributes = match.groups()
    origin = module.origin
    if group:
        if ";" in attributes or "}" in attributes:
            return None
        module._groups[group] = attributes
        return Entity("attributes", group, head, origin, line), match.end()
    if variable:
        kind: Kind = "alias" if keyword == "alias" else "variable"
        return Symbol(kind, unquote(variable), head, origin, line), match.end()
    if declared:
        return Function(unquote(declared), head, None, origin, line), match.end()
    text, start = match.string, match.end() + 1
    following = text.find("define ", start)
    end = text.find("\n}", start, following if following >= 0 else len(text)) + 1
    body = text[start:end]
    if not end or body.count("{") != body.count("}") or body.count('"') % 2:
        return None
    return Function(unquote(defined), head, body, origin, line), end + 1


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _read_entity(module: Module, text: str, start: int, line: int) -> tuple[Entity, int]:
    if not _START.match(text, start):
        raise Malformed("expected a definition or declaration of LLVM IR")
    origin = module.origin
    if text.startswith("define", start):
        return _read_definition(origin, text, start, line)
    end = _statement_end(text, start)
    if text[start] == "!":
        end = _skip(_METADATA_RUN, text, end)
        return Entity("metadata", "", text[start:end], origin, line), end
    head = text[start:end]
    if head.startswith("declare"):
        return Function(_function_name(head, 0)[0], head, None, origin, line), end
    code = strip_comments(head)
    if match := _DEFINED.match(code):
        return _named_entity(module, head, match, line), end
    if match := _ATTRIBUTE_GROUP.match(code):
        module._groups[match[1]] = match[2]
        return Entity("attributes", match[1], head, origin, line), end
    return Entity("other", "", head, origin, line), end


def _named_entity(module: Module, head: str, match: re.Match[str], line: int) -> Entity:
    """`match` is of the name and its `=`, in `head` without comments."""
    name, code = unquote(match[1]), match.string
    if head[0] == "$":
        return Entity("comdat", name, head, module.origin, line)
    if head[0] == "%":
        definition = " ".join(code[match.end() :].removeprefix("type").split("\n"))
        for spelling in (match[1], name, quote(name)):
            module.types["%" + spelling] = definition.strip()
        return Entity("type", name, head, module.origin, line)
    keyword = _SYMBOL_KIND.match(code, match.end())
    if keyword is None:
        raise Malformed("expected global, constant, alias or ifunc")
    kind: Kind = (
        "alias" if keyword[1] == "alias" else "ifunc" if keyword[1] == "ifunc" else "variable"
    )
    return Symbol(kind, name, head, module.origin, line)


def _statement_end(text: str, position: int) -> int:
    """The end of the last line of the statement that starts at `position`."""
    while True:
        position = _skip(_FLAT, text, position)
        if position == len(text):
            return position
        if text[position] in "\n;":
            following = _skip(_TRIVIA, text, position)
            if following == len(text) or _START.match(text, following):
                return position
            position = following
        else:
            position = group_end(text, position)


def _function_name(text: str, start: int) -> tuple[str, int]:
    match = _NAMED.match(text, start)
    if match is None or not text.startswith("(", match.end()):
        raise Malformed("expected a function's name and parameters")
    return unquote(match[1]), match.end()


def _read_definition(origin: Origin, text: str, start: int, line: int) -> tuple[Function, int]:
    name, position = _function_name(text, start)
    while True:
        position = _skip(_TRIVIA, text, _skip(_FLAT, text, position))
        if position == len(text) or text[position] in ")]}>":
            raise Malformed("the function has no body")
        if text[position] in "([<{":
            end = group_end(text, position)
            if text[position] == "{" and not _is_prefix_data(text, start, position):
                body = text[position + 1 : end - 1]
                return Function(name, text[start:position], body, origin, line), end
            position = end
        elif text[position] == '"' and _skip(_FLAT, text, position) == position:
            raise Malformed(UNBALANCED)


def _is_prefix_data(text: str, start: int, brace: int) -> bool:
    """Whether a brace opens the type or value of `prefix` or `prologue`, and not the body."""
    before = text[max(start, brace - 16) : brace].rstrip()
    return before.endswith((" prefix", " prologue", "}"))
