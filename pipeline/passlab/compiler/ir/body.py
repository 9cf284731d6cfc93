"""Reading a function's body into blocks.

Text in LLVM's own layout is read a line at a time. Any other layout (several instructions on a
line, one instruction on several, unusual spacing) is first cut into statements token by token.
Either way every value and block ends up with a name, the implicitly numbered ones too.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, count, pairwise, repeat
from operator import add

from passlab.compiler.ir.decode import DECODERS, TERMINATORS
from passlab.compiler.ir.instruction import CALLEE, Block, Instruction, Origin
from passlab.compiler.ir.lexer import NAME, IRError, Malformed, quote, scan, strip_comments, unquote
from passlab.compiler.ir.operands import NANS

# The source that prints a statement, with the comments before it; its label, or else its code,
# with the result, opcode and callee in that; and any further lines of the code.
Statement = tuple[str, str, str, str, str, str, str]

_TRIVIA = r"(?: *+(?:(?:;|#dbg_)[^\n]*+)?+\n)*+"
_COMMENT = r" *+(?:;[^\n]*+)?+"
_CODE = r'[^\n;"]*(?:"[^"\n]*+"[^\n;"]*)*'
_PRINTED, _PRINTED_WITHOUT_COMMENTS = (
    re.compile(
        rf"\n({_TRIVIA}(?: *+({NAME}) *+:{_COMMENT}"
        rf"|  ((?:(%{NAME}) = )?+(?:(?:must|no)?tail )?+([a-z_]++)\b{CALLEE}{code})"
        rf"(?<![ ,=]){_COMMENT}"
        r"((?:\n(?: {10}(?:to label|cleanup|catch |filter )[^\n]*+| ++i[0-9]++ [^\n\]]*+"
        r"| *+\](?:, ![-\w.]++ ![0-9]++)*+))*+)"
        r")(?=\n)|(?s:.*))"
    )
    for code in (_CODE, r"[^\n]*+")  # the second takes a third of the time
)
_ONLY_TRIVIA = re.compile(_TRIVIA)
_SPACE = re.compile(r'("[^"]*+")|\s++')
_PREFIXES = ("tail", "musttail", "notail")
_BRACKETED = NANS | {"addrspace"}
_PLAINLY_VOID = re.compile(r"[a-z ]*? void [@%]")
_NO_RESULT = (TERMINATORS - {"invoke", "callbr"}) | {"store", "fence"}
_NO_NAME_NEEDED = TERMINATORS | {"store", "call", "fence"}
_OPERATIONS = frozenset(DECODERS) - _NO_NAME_NEEDED
# The opcode of an instruction that needs no result, where it does not start a line's statement.
_MISPLACED = [
    re.compile(
        rf"{word}(?<!\n  {word})(?<!= {word})(?<!tail {word})(?<![-a-zA-Z_$.%@!]{word})(?![-\w$.:])"
    ).search
    for word in ("call", "invoke", "store", "br", "ret", "switch", "unreachable")
]
_STRING_OR_COMMENT = re.compile(r'"[^"]*+"|;[^\n]*+')


def read_blocks(body: str, origin: Origin, line: int, numbered: int) -> tuple[list[Block], str]:
    """The blocks of the text between a function's braces, and the comments after the last.

    `line` is that of the opening brace, and `numbered` counts the numbered parameters.
    """
    try:
        printed = _printed(body, line)
        statements, closing = printed or (list(_typed(body, line)), "")
    except Malformed as problem:
        raise IRError(f"{origin.name}:{line}: {problem} in this function") from None
    blocks: list[Block] = []
    current: list[Instruction] | None = None
    last = f"%{numbered - 1}"  # the last number in use
    for line, (source, label, code, name, opcode, callee, more) in statements:
        if label:
            if current is not None:
                raise IRError(f"{origin.name}:{line}: the block before {label}: has no terminator")
            current = []
            blocks.append(Block("%" + _label(label), current, source))
            last = "%" + label if is_number(label) else last
            continue
        if current is None:
            current, last = [], _after(last)
            blocks.append(Block(last, current, None if blocks else ""))
        if more:
            line -= more.count("\n")
            code = " ".join(part.strip() for part in strip_comments(code + more).split("\n"))
        instruction = Instruction(code, origin, line, source, name, opcode, callee)
        if not printed:
            _ = instruction.parts  # an unknown instruction has become the end of the one before
        if name := instruction.name:
            if name[1] <= "9" and is_number(name[1:]):
                last = name
        elif instruction.opcode not in _NO_RESULT and _has_result(instruction):
            last = _after(last)
            instruction.rewrite(f"{last} = {code}")
        current.append(instruction)
        if instruction.opcode in TERMINATORS:
            current = None
    if current is not None or not blocks:
        raise IRError(f"{origin.name}:{line}: the function's last block has no terminator")
    return blocks, closing if closing.strip() else ""


def is_number(name: str) -> bool:
    return name.isdigit() and name.isascii() and len(name) < 12


def _after(numbered: str) -> str:
    return f"%{int(numbered[1:]) + 1}"


def _label(spelling: str) -> str:
    if spelling[0] != '"' or unquote(spelling).isdigit():
        return spelling
    return quote(unquote(spelling))


def _has_result(instruction: Instruction) -> bool:
    if instruction.is_call:
        return not _PLAINLY_VOID.match(instruction.text) and instruction.type != "void"
    return True


def _printed(body: str, line: int) -> tuple[Iterable[tuple[int, Statement]], str] | None:
    """The statements of a body in LLVM's layout, each with its last line, and what follows them."""
    if not body.startswith("\n") or "\t" in body:
        return None
    predecessors = body.count(" ; preds = ")
    is_bare = body.count(";") == predecessors and " \n" not in body
    statements: list[Statement] = (_PRINTED_WITHOUT_COMMENTS if is_bare else _PRINTED).findall(body)
    closing = statements.pop()[0]
    if not statements or not _ONLY_TRIVIA.fullmatch(closing):
        return None
    sources, _, _, names, opcodes, _, _ = zip(*statements, strict=True)
    # A line that continues another may start with any word, the name of an operation among them.
    unnamed = {opcode for name, opcode in zip(names, opcodes, strict=True) if not name}
    if not (unnamed - {""} <= _NO_NAME_NEEDED and set(opcodes) - {""} <= DECODERS.keys()):
        return None
    results = len(names) - names.count("")
    if not (
        _has_one_a_line(body, results + predecessors)
        or _has_one_a_line(_STRING_OR_COMMENT.sub('""', body), results)
    ):
        return None
    lines = map(add, accumulate(map(str.count, sources, repeat("\n"))), count(line + 1))
    return zip(lines, statements, strict=False), closing


def _has_one_a_line(code: str, equals_signs: int) -> bool:
    return code.count("=") == equals_signs and not any(search(code) for search in _MISPLACED)


def _typed(body: str, line: int) -> Iterator[tuple[int, Statement]]:
    matches = scan(body)
    words = [match[0] for match in matches]
    starts = [at for at in range(len(words)) if at == 0 or _starts_statement(words, at)]
    position, trivia = 0, ""
    for start, stop in zip(starts, [*starts[1:], len(words)], strict=False):
        begin, end = matches[start].start(), matches[stop - 1].end()
        comments = filter(None, map(str.strip, body[position:begin].split("\n")))
        trivia += "".join(f"  {comment}\n" for comment in comments)
        line += body.count("\n", position, begin)
        code = _SPACE.sub(lambda match: match[1] or " ", strip_comments(body[begin:end]))
        if code.startswith("#dbg_"):
            trivia += f"  {code}\n"
        elif code[-1] == ":" and len(code) > 1:
            yield line, (f"{trivia}\n{code}", code[:-1].rstrip(), "", "", "", "", "")
            trivia = ""
        else:
            yield line, (f"{trivia}  {code}", "", code, "", "", "", "")
            trivia = ""
        line += body.count("\n", begin, end)
        position = end


def _starts_statement(words: list[str], at: int) -> bool:
    word, before = words[at], words[at - 1]
    following = words[at + 1 : at + 5]
    if before == ":" or following[:1] == [":"] or word.startswith("#dbg_"):
        return True
    if word[0] == "%":
        return following[:1] == ["="]
    if before == "=" or before in _PREFIXES:
        return False
    if word in _OPERATIONS:
        # The same words name constant expressions, and atomicrmw's operations.
        pairs = pairwise([word, *following])
        is_constant = any(w[0] == "(" and p not in _BRACKETED for p, w in pairs)
        return not is_constant and "atomicrmw" not in words[max(at - 2, 0) : at]
    return word in DECODERS or word in _PREFIXES
