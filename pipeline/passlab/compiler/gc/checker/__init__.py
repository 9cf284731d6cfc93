"""Proves late-stage IR sound: every object used after a safepoint is reachable at it.

The checker shares only the IR reader with the pass. It never asks where a root should be, and
follows what the code does:

- `reader` turns a function into steps: definitions, uses, safepoints, and stack traffic;
- `keepers` knows which objects keep which others alive, whatever the path;
- `live` finds the objects that are still to be used;
- `walk` runs the steps over `state`, the contents of the slots, to a fixed point.
"""

from passlab.compiler import ir
from passlab.compiler.gc.checker.dialect import Dialect
from passlab.compiler.gc.checker.reader import read_function
from passlab.compiler.gc.checker.violation import Violation
from passlab.compiler.gc.checker.walk import Walk
from passlab.support.cycles import no_cycle_collection

__all__ = ["Violation", "check"]


@no_cycle_collection()
def check(text: str, name: str = "<input>") -> list[Violation]:
    """The faults in a module's roots, in the order of the text. `name` is the file's."""
    module = ir.parse(text, name)
    dialect = Dialect(module)
    violations: list[Violation] = []
    for function in module.definitions:
        if dialect.concerns(function):
            violations += Walk(read_function(function, dialect)).run()
    return violations
