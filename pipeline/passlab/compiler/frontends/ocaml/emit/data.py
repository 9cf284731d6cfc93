"""Static data, and the words that start a closure block, static or not.

Static blocks have both colour bits set, which the collector reads as marked for good.
"""

import struct
from collections.abc import Sequence

from passlab.compiler import target
from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.emit.builder import Word
from passlab.compiler.frontends.ocaml.emit.calls import generic_entry
from passlab.compiler.frontends.ocaml.emit.module import Module, closure_info, double, header
from passlab.compiler.frontends.ocaml.offsets import Block

_STATIC = 0x300

Words = list[Word]


def closure_words(module: Module, block: Block, colour: int = 0) -> Words:
    """A closure block's fields up to its captured variables."""
    words: Words = []
    for function in block.functions:
        offset = module.offsets.place(function.symbol).offset
        if offset:
            words.append(("i64", str(header(offset, t.INFIX_TAG) | colour)))
        symbol = generic_entry(module, function.symbol)
        entry = (module.code, module.code_pointer(symbol, function.arity))
        arity = -function.arity if function.tupled else function.arity
        info = ("i64", str(closure_info(arity, block.start_of_environment - offset)))
        if function.arity == 1:
            words += [entry, info]
        else:
            helper = module.helper("tuplify" if function.tupled else "curry", function.arity)
            words += [(module.code, module.code_pointer(helper, 1)), info, entry]
    return words


def _padded(text: bytes) -> bytes:
    padding = -(len(text) + 1) % target.WORD_BYTES
    return text + bytes(padding) + bytes([padding])


def string_words(text: bytes) -> Words:
    return [("i64", str(word)) for (word,) in struct.iter_unpack("q", _padded(text))]


def _tag(node: t.Node) -> int:
    match node:
        case t.MakeBlock():
            return node.tag
        case t.Literal(value=bytes()):
            return t.STRING_TAG
        case t.Literal(value=tuple()):
            return t.DOUBLE_ARRAY_TAG
        case t.Literal():
            return t.DOUBLE_TAG if node.kind == "float" else t.CUSTOM_TAG
    raise AssertionError(f"{node} is not a block")


def _operations(boxed: t.Literal) -> str:
    return f"caml_{boxed.kind}_ops"


def define_constant(module: Module, symbol: str, node: t.Node) -> None:
    """Fields keep their types, so that LLVM can fold loads of them."""
    match node:
        case t.SetOfClosures():
            for block in module.offsets.blocks_of(node):
                _define(module, block.name, t.CLOSURE_TAG, closure_words(module, block, _STATIC))
        case t.Packed():
            _define_packed(module, symbol, node.parts)
        case t.MakeBlock():
            fields = [(module.value, module.constant(a)) for a in node.args]
            _define(module, symbol, _tag(node), fields)
        case t.Literal(value=bytes(text)):
            padded = _padded(text)
            spelled = "".join(map(_SPELLING.__getitem__, padded))
            contents = (f"[{len(padded)} x i8]", f'c"{spelled}"')
            size = len(padded) // target.WORD_BYTES
            # Writable, as ocamlopt's are, for the sake of Bytes.unsafe_of_string.
            _define(module, symbol, _tag(node), [contents], size, "global")
        case t.Literal(value=tuple(floats)):
            spelled = ", ".join(f"double {double(bits)}" for bits in floats)
            contents = (f"[{len(floats)} x double]", f"[{spelled}]")
            _define(module, symbol, _tag(node), [contents], len(floats))
        case t.Literal(kind="float", value=int(bits)):
            _define(module, symbol, _tag(node), [("double", double(bits))])
        case t.Literal(value=int(number)):
            operations = (module.code, module.data(_operations(node), "i8"))
            _define(module, symbol, _tag(node), [operations, ("i64", str(number))])


def _define_packed(module: Module, symbol: str, parts: Sequence[t.Node]) -> None:
    """One array of words, with the outermost block at its start."""
    words: list[int | t.Symbol] = []
    starts: dict[t.Symbol, int] = {}
    for number, part in reversed(list(enumerate(parts))):
        fields = _packed_fields(part)
        words.append(header(len(fields), _tag(part)) | _STATIC)
        starts[t.Symbol(str(number))] = len(words) * target.WORD_BYTES
        words += fields
    type_ = f"[{len(words)} x i64]"
    own = f"{module.code} {module.data(symbol, 'i8', declared=type_)}"

    def spelled(word: int | t.Symbol) -> str:
        if isinstance(word, int):
            return f"i64 {word}"
        if word in starts:
            address = f"getelementptr (i8, {own}, i64 {starts[word]})"
        else:
            address = module.data(word.name, "i8")
        return f"i64 ptrtoint ({module.code} {address} to i64)"

    module.define_data(symbol, "global", type_, f"[{', '.join(map(spelled, words))}]")
    module.static_bytes += len(words) * target.WORD_BYTES


def _packed_fields(part: t.Node) -> Sequence[int | t.Symbol]:
    match part:
        case t.MakeBlock():
            fields = [2 * a.value + 1 if isinstance(a, t.Int) else a for a in part.args]
            return [field for field in fields if isinstance(field, int | t.Symbol)]
        case t.Literal(value=bytes(text)):
            return [int(word) for _, word in string_words(text)]
        case t.Literal(value=tuple(floats)):
            return floats
        case t.Literal(value=int(word)):
            return [word] if part.kind == "float" else [t.Symbol(_operations(part)), word]
    raise AssertionError(f"{part} is not part of a constant")


def define_global(module: Module, symbol: t.Global) -> None:
    """The section is how the collector finds it, so a root that is never read costs nothing."""
    module.define_data(symbol.name, "global", module.value, "null", ', section "passlab_roots"')


_SPELLING = [chr(c) if 32 <= c < 127 and chr(c) not in '"\\' else f"\\{c:02X}" for c in range(256)]


def _define(
    module: Module, symbol: str, tag: int, words: Words, size: int = 0, keyword: str = "constant"
) -> None:
    size = size or len(words)
    words = [("i64", str(header(size, tag) | _STATIC)), *words]
    type_ = f"{{ {', '.join(type_ for type_, _ in words)} }}"
    module.define_data(symbol, keyword, type_, f"{{ {', '.join(map(' '.join, words))} }}")
    module.static_bytes += (size + 1) * target.WORD_BYTES
