"""Root placement for a whole module, and its account of one function."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from passlab.compiler.gc.dialect import Dialect
from passlab.compiler.gc.placement.cleanup import drop_declarations
from passlab.compiler.gc.placement.insertion import emit
from passlab.compiler.gc.placement.leaves import mark_leaves
from passlab.compiler.gc.placement.outcome import Explanation, Placement, SafepointSlots
from passlab.compiler.gc.placement.plan import Options, Plan
from passlab.compiler.ir import Function, Module, parse
from passlab.compiler.ir.lexer import Malformed
from passlab.model.axes import Settings
from passlab.support.cycles import no_cycle_collection
from passlab.support.errors import PasslabError, suggest


def place(text: str, settings: Settings, name: str = "<input>") -> Placement:
    """Give every function of a module a frame of roots, if it needs one."""
    with no_cycle_collection():  # it ends after the module is freed, so nothing is left to search
        return _place(text, Options.of(settings), name)


def _place(text: str, options: Options, name: str) -> Placement:
    module, dialect = _read(text, name)
    functions = []
    for function in module.definitions:
        with _blaming(function):
            functions.append(emit(Plan(function, dialect, options)))
    drop_declarations(module)
    return Placement(str(module), functions)


def explain(text: str, settings: Settings, function: str, name: str = "<input>") -> Explanation:
    """What each slot holds at each safepoint of a function that has no frame yet."""
    return explain_all(text, settings, [function], name)[function]


def explain_all(
    text: str, settings: Settings, functions: Collection[str], name: str = "<input>"
) -> dict[str, Explanation]:
    module, dialect = _read(text, name)
    defined = {function.name: function for function in module.definitions}
    explanations = {}
    for wanted in dict.fromkeys(functions):
        if wanted not in defined:
            raise PasslabError(f"{name} defines no function '{wanted}': {suggest(wanted, defined)}")
        with _blaming(defined[wanted]):
            plan = Plan(defined[wanted], dialect, Options.of(settings))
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
            call = point.instruction
            yield SafepointSlots(
                block.name,
                call.line,
                call.text,
                call.callee,
                tuple(holders.get(slot) for slot in range(plan.size)),
                tuple(names[number] for number in sorted(point.live - point.need - pinned)),
            )
