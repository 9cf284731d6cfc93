"""Valid IR with seeded damage. Reading or placing it may fail, but only with an IRError."""

import random
import re
import traceback

from passlab.compiler import ir
from passlab.compiler.gc.placement.module import place
from passlab.model import axes
from tests.compiler.gc.checker import generator
from tests.compiler.gc.placement.support import CASES, module
from tests.compiler.gc.placement.test_input import TYPED

_TOKEN = re.compile(r'"[^"]*"|[-\w%@!#.$]+|\s+|.')
_ODD = ['"', "(", "}", "<", ";", "\0", "²", "é", "%", "@", "-1", "9" * 5000, ":", "=", ",", "*", ""]


def samples():
    generated = [generator.PRELUDE + generator.case(seed) for seed in range(4)]
    return [TYPED, *generated, *(module(case.read_text()) for case in CASES)]


def mutated(text, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        pieces = text.splitlines(keepends=True) if rng.random() < 0.3 else _TOKEN.findall(text)
        if not pieces:
            break
        end = max(len(pieces) // 2, 1) if rng.random() < 0.7 else len(pieces)
        here, there = rng.randrange(end), rng.randrange(len(pieces))
        match rng.randrange(12):
            case 0:
                del pieces[here:]
            case 1 | 2:
                del pieces[here]
            case 3:
                pieces[here] *= rng.choice([2, 100])
            case 4 | 5:
                pieces[here] = rng.choice(_ODD)
            case 6:
                pieces[here], pieces[there] = pieces[there], pieces[here]
            case _:
                pieces[here] = rng.choice([p for p in pieces if p[0] == pieces[here][0]])
        text = "".join(pieces)
    return text


def read_everything(text):
    parsed = ir.parse(text)
    for symbol in parsed.symbols.values():
        _ = symbol.linkage, symbol.comdat, symbol.section, symbol.references, symbol.is_declaration
    for function in parsed.definitions:
        _ = ir.ControlFlow(function).loops, [i.parts for i in function.instructions()]
    return str(parsed)


def sweep(seeds):
    """How many inputs were refused, and a report on each that crashed."""
    texts, refused, crashes = samples(), 0, []
    for seed in seeds:
        rng = random.Random(seed)
        text = mutated(rng.choice(texts), rng)
        outcomes = set()
        for attempt in (read_everything, lambda text: place(text, axes.resolve())):
            try:
                attempt(text)
            except ir.IRError:
                outcomes.add("refused")
            except Exception:
                crashes.append(f"seed {seed}: {traceback.format_exc(limit=-2)}")
        refused += len(outcomes)
    return refused, crashes
