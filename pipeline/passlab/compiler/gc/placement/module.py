"""Root placement for a whole module, and its account of one function."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from passlab.compiler.gc.dialect import Dialect
from passlab.compiler.gc.placement.cleanup import drop_declarations
from passlab.compiler.gc.placement.insertion import emit
from passlab.compiler.gc.placement.leaves import mark_leaves
from passlab.compiler.gc.placement.outcome import Explanation, Placement, SafepointSlots
from passlab.compiler.gc.placement.plan import Plan
from passlab.compiler.ir import Function, Module, parse
from passlab.compiler.ir.lexer import Malformed
from passlab.model.axes import Settings
from passlab.support.cycles import no_cycle_collection
from passlab.support.errors import PasslabError, suggest

_LARGEST_PICTURE = 200_000  # safepoints times slots


@no_cycle_collection()  # it ends after the module is freed, so nothing is left to search
def place(
    text: str, settings: Settings, name: str = "<input>", *, explained: bool = False
) -> Placement:
    """Give every function of a module a frame of roots, if it needs one. With `explained`, also
    account for each function that has a safepoint or a slot, unless the account would be huge."""
    module, dialect = _read(text, name)
    functions, explanations, seconds = [], [], 0.0
    for function in module.definitions:
        with _blaming(function):
            plan = Plan(function, dialect, settings)
            start = time.thread_time()
            wanted = explained and _is_worth_a_picture(plan)
            safepoints = list(_safepoint_slots(plan)) if wanted else []
            seconds += time.thread_time() - start
            functions.append(emit(plan))
        if wanted:
            start = time.thread_time()
            explanations.append(Explanation(functions[-1], safepoints, function.text))
            seconds += time.thread_time() - start
    drop_declarations(module)
    return Placement(str(module), functions, explanations, seconds)


def _is_worth_a_picture(plan: Plan) -> bool:
    safepoints = len(plan.safepoints)
    return bool(safepoints or plan.size) and safepoints * plan.size <= _LARGEST_PICTURE


def explain_all(
    text: str, settings: Settings, functions: Collection[str], name: str = "<input>"
) -> dict[str, Explanation]:
    """What each slot holds at each safepoint of some functions that have no frame yet."""
    module, dialect = _read(text, name)
    defined = {function.name: function for function in module.definitions}
    explanations = {}
    for wanted in dict.fromkeys(functions):
        if wanted not in defined:
            raise PasslabError(f"{name} defines no function '{wanted}': {suggest(wanted, defined)}")
        with _blaming(defined[wanted]):
            plan = Plan(defined[wanted], dialect, settings)
            safepoints = list(_safepoint_slots(plan))
            explanations[wanted] = Explanation(emit(plan), safepoints, plan.function.text)
    return explanations


def _read(text: str, name: str) -> tuple[Module, Dialect]:
    module = parse(text, name)
    mark_leaves(module)
    return module, Dialect(module)


@contextmanager
def _blaming(function: Function) -> Iterator[None]:
    try:
        yield
    except Malformed as problem:
        raise function.error(f"{problem}, in {function.spelling}") from None


def _safepoint_slots(plan: Plan) -> Iterator[SafepointSlots]:
    names = dict(enumerate(map(str, plan.numbering.roots)))
    for buffer in plan.buffers.all:
        names.update((word, f"{buffer.name}[{at}]") for at, word in enumerate(buffer.words))
    pinned = plan.liveness.pinned
    for block, points in zip(plan.flow.blocks, plan.scan.points, strict=True):
        for point in (point for point in points if point.is_safepoint):
            slots = plan.slots_at(point) | {n: plan.slots[n] for n in pinned if point.framed}
            holders = {slot: names[number] for number, slot in slots.items()}
            held = tuple(map(holders.get, range(plan.size)))
            yield SafepointSlots(block.name, point.instruction.text, point.instruction.callee, held)
