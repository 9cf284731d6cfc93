"""Reading a function's body into blocks.

Text in LLVM's own layout is read a line at a time. Any other layout (several instructions on a
line, one instruction on several, unusual spacing) is first cut into statements token by token.
Either way every value and block ends up with a name, the implicitly numbered ones too.
"""

import re
from collections.abc import Iterator

from passlab.ir.decode import DECODERS, TERMINATORS
from passlab.ir.instruction import Block, Instruction, Origin
from passlab.ir.lexer import NAME, IRError, Malformed, quote, scan, strip_comments, unquote

Statement = tuple[int, str, str]  # line, code, and the source that prints it

_LABEL = re.compile(rf"({NAME})\s*:")
_SPACE = re.compile(r'("[^"]*+")|\s++')
_PRINTED_LINE = re.compile(rf"  (?:%{NAME} = |(?:must|no)?tail )?+[a-z#]")
_CONTINUATION = re.compile(r" {10}(?:to label|cleanup|catch |filter )")
_PREFIXES = ("tail", "musttail", "notail")
_PLAINLY_VOID = re.compile(r"[a-z ]*? void [@%]")
_NO_RESULT = (TERMINATORS - {"invoke", "callbr"}) | {"store", "fence"}
_OPERATIONS = frozenset(DECODERS) - TERMINATORS - {"store", "call", "fence"}


def read_blocks(body: str, origin: Origin, line: int, numbered: int) -> tuple[list[Block], str]:
    """The blocks of the text between a function's braces, and the comments after the last.

    `line` is that of the opening brace, and `numbered` counts the numbered parameters.
    """
    try:
        statements = _printed_statements(body, line) or list(_typed_statements(body, line))
    except Malformed as problem:
        raise IRError(f"{origin.name}:{line}: {problem} in this function") from None
    blocks: list[Block] = []
    current: list[Instruction] | None = None
    trivia = ""
    for line, code, source in statements:
        if not code or code[0] == "#":
            trivia += source + "\n"
            continue
        if trivia:
            source, trivia = trivia + source, ""
        if code[-1] == ":":
            if current is not None:
                raise IRError(f"{origin.name}:{line}: the block before {code} has no terminator")
            current = []
            blocks.append(Block("%" + _label(code[:-1].rstrip()), current, source))
            numbered = int(code[:-1]) + 1 if is_number(code[:-1]) else numbered
            continue
        if current is None:
            current = []
            blocks.append(Block(f"%{numbered}", current, None if blocks else ""))
            numbered += 1
        instruction = Instruction(code, origin, line, source)
        if name := instruction.name:
            if name[1] <= "9" and is_number(name[1:]):
                numbered = int(name[1:]) + 1
        elif instruction.opcode not in _NO_RESULT and _has_result(instruction):
            instruction.rewrite(f"%{numbered} = {code}")
            numbered += 1
        current.append(instruction)
        if instruction.opcode in TERMINATORS:
            current = None
    if current is not None or not blocks:
        raise IRError(f"{origin.name}:{line}: the function's last block has no terminator")
    return blocks, trivia if trivia.strip() else ""


def is_number(name: str) -> bool:
    return name.isdigit() and name.isascii() and len(name) < 12


def _label(spelling: str) -> str:
    name = unquote(spelling)
    return spelling if name.isdigit() else quote(name) if spelling[:1] == '"' else spelling


def _has_result(instruction: Instruction) -> bool:
    if instruction.is_call:
        return not _PLAINLY_VOID.match(instruction.text) and instruction.type != "void"
    return True


def _printed_statements(body: str, line: int) -> list[Statement]:
    """The statements of a body in LLVM's layout; none if it is laid out otherwise."""
    if not _has_one_statement_a_line(body):
        return []
    statements: list[Statement] = []
    lines = iter(enumerate(body.split("\n")[1:-1], line + 1))
    for number, source in lines:
        if source[:3] == "  %" and source[-1] not in ",= " and ";" not in source:
            statements.append((number, source[2:], source))
            continue
        code = _without_comment(source).strip()
        if not code:
            pass
        elif code[-1] == "[" and code.startswith("switch "):
            cases = [source]
            for _, case in lines:
                cases.append(case)
                if case.lstrip().startswith("]"):
                    break
            source = "\n".join(cases)
            code = " ".join(part.strip() for part in strip_comments(source).split("\n"))
        elif source.startswith("    #dbg_"):
            pass
        elif statements and _CONTINUATION.match(source):
            number, start, first = statements.pop()
            code, source = f"{start} {code}", f"{first}\n{source}"
        elif code[-1] in ",=" or not (_PRINTED_LINE.match(source) or _LABEL.fullmatch(code)):
            return []
        statements.append((number, code, source))
    return statements


def _without_comment(line: str) -> str:
    return strip_comments(line) if '"' in line else line.partition(";")[0]


def _has_one_statement_a_line(body: str) -> bool:
    count = body.count
    return (
        body.startswith("\n")
        and body.endswith("\n")
        and "\t" not in body
        and count(" = ") == count("\n  %") + count("; preds = ")
        and count(" store ") == count("\n  store ")
        and count(" br ") == count("\n  br ")
        and count(" ret ") == count("\n  ret ")
        and count(" unreachable") == count("\n  unreachable")
        and count(" switch ") == count("\n  switch ")
        and count(" invoke ") == count("\n  invoke ") + count("= invoke ")
        and count(" call ") == count("\n  call ") + count("= call ") + count("tail call ")
    )


def _typed_statements(body: str, line: int) -> Iterator[Statement]:
    matches = scan(body)
    words = [match[0] for match in matches]
    starts = [at for at in range(len(words)) if at == 0 or _starts_statement(words, at)]
    position = 0
    for start, stop in zip(starts, [*starts[1:], len(words)], strict=False):
        begin, end = matches[start].start(), matches[stop - 1].end()
        for comment in body[position:begin].split("\n"):
            if comment.strip():
                yield line, "", "  " + comment.strip()
        line += body.count("\n", position, begin)
        code = _SPACE.sub(lambda match: match[1] or " ", strip_comments(body[begin:end]))
        yield line, code, "\n" + code if code[-1] == ":" else "  " + code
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
        is_constant = any(w[0] == "(" and p != "addrspace" for p, w in _pairs(word, following))
        return not is_constant and "atomicrmw" not in words[max(at - 2, 0) : at]
    return word in DECODERS or word in _PREFIXES


def _pairs(first: str, rest: list[str]) -> Iterator[tuple[str, str]]:
    return zip([first, *rest], rest, strict=False)
