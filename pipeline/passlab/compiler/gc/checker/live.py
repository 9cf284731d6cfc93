"""Which objects are still to be used at the end of each block.

An input of a phi or select counts only if the result is itself used.
"""

import heapq
from typing import NamedTuple

from passlab.compiler.gc.checker.steps import Op, Program, Step
from passlab.compiler.ir.graphs import reachable

_NONE: frozenset[str] = frozenset()


class Liveness(NamedTuple):
    entering: list[frozenset[str]]  # with the block's own phis
    leaving: list[frozenset[str]]  # with what its successors' phis take from it


def liveness(program: Program, mortal: set[str]) -> Liveness:
    """Also drops the uses that need no proof, and gives each PIN its objects."""
    _drop_idle_uses(program, mortal)
    flow = program.flow
    count = len(flow.blocks)
    local = [_exposed_and_defined(steps) for steps in program.steps]
    live = Liveness([_NONE] * count, [_NONE] * count)
    pending, queued = list(range(1 - count, 1)), [True] * count
    while pending:
        block = -heapq.heappop(pending)
        queued[block] = False
        entering = live.leaving[block] = _leaving(program, live, block, mortal)
        exposed, defined = local[block]
        if not (exposed <= entering and entering.isdisjoint(defined)):
            entering = (entering - defined) | exposed
        if entering != live.entering[block]:
            live.entering[block] = entering
            for source in flow.predecessors[block]:
                if not queued[source]:
                    queued[source] = True
                    heapq.heappush(pending, -source)
    for steps, leaving in zip(program.steps, live.leaving, strict=True):
        if any(step.op is Op.PIN for step in steps):
            _fill_pins(steps, set(leaving))
    return live


def _leaving(program: Program, live: Liveness, block: int, mortal: set[str]) -> frozenset[str]:
    leaving = _NONE
    for target in program.flow.successors[block]:
        needed = live.entering[target]
        if phis := needed.intersection(program.phis.get(target, ())):
            inputs = {program.choices[phi].inputs[block] for phi in phis}
            needed = (needed - phis) | (inputs & mortal)
        if not needed <= leaving:
            leaving = needed if leaving <= needed else leaving | needed
    return leaving


def _drop_idle_uses(program: Program, mortal: set[str]) -> None:
    used = {
        name
        for steps in program.steps
        for step in steps
        if step.op is Op.USE and not step.result
        for name in step.objects
    }
    inputs = {name: choice.inputs.values() for name, choice in program.choices.items()}
    used |= reachable(used & inputs.keys(), inputs.get)
    for steps in program.steps:
        for step in steps:
            if step.op is Op.USE:
                idle = step.result and step.result not in used
                step.objects = () if idle else tuple(filter(mortal.__contains__, step.objects))


def _exposed_and_defined(steps: list[Step]) -> tuple[set[str], set[str]]:
    exposed: set[str] = set()
    defined: set[str] = set()
    for step in steps:
        if step.op is Op.USE:
            exposed.update(step.objects)
        elif step.op is Op.DEFINE:
            defined.update(step.objects)
    return exposed - defined, defined


def _fill_pins(steps: list[Step], live: set[str]) -> None:
    for step in reversed(steps):
        if step.op is Op.USE:
            live.update(step.objects)
        elif step.op is Op.DEFINE:
            live.difference_update(step.objects)
        elif step.op is Op.PIN:
            step.objects = tuple(live)
