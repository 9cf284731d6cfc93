"""Dead objects that stay in our slots at safepoints where Julia's pass has cleared them.

The two outputs number their values differently, so an object is known by its place among the
function's loads, or among its safepoints. A phi or select stands for all that it may be.
"""

import re

from passlab.compiler import ir
from passlab.compiler.gc.checker.dialect import Dialect
from passlab.compiler.gc.checker.keepers import Keepers
from passlab.compiler.gc.checker.live import liveness
from passlab.compiler.gc.checker.reader import read_function
from passlab.compiler.gc.checker.steps import Op

COMPARISON = re.compile(r'icmp \w+ (ptr addrspace\(\d+\)) (%"[^"]*"|%[^,]+), (%"[^"]*"|%[^,\s]+)')


def comparisons_as_uses(text):
    """A freed address may be given to another object, so what is yet to be compared is not dead."""
    return COMPARISON.sub(r"call i1 @compare(\1 \2, \1 \3) readnone", text)


class Side:
    """For each safepoint of one output: what its slots may hold, and what is still to be used."""

    def __init__(self, text, symbol, is_own=lambda load: True):
        module = ir.parse(text)
        self.program = program = read_function(module.function(symbol), Dialect(module))
        steps = sorted((s for block in program.steps for s in block), key=lambda s: s.at.line)
        calls = list(dict.fromkeys(s.at for s in steps if s.op is Op.COLLECT))
        self.safepoints = {call: number for number, call in enumerate(calls)}
        loads = [s for s in steps if s.op is Op.DEFINE and s.at.opcode == "load" and is_own(s.at)]
        self.loads = len(loads)
        made = [(("load", number), step) for number, step in enumerate(loads)]
        made += [(("call", self.safepoints.get(s.at)), s) for s in steps if s.op is Op.DEFINE]
        self.mortal = Keepers(program).mortal
        self.keys = {
            name: (*key, lane)
            for key, step in made
            if key[1] is not None
            for lane, name in enumerate(step.objects)
        }
        self.ever_held = set()
        self.held = self._held()
        self.live = self._live()

    def objects(self, names, *, with_parents=False):
        seen, pending = set(names), list(names)
        while pending:
            name = pending.pop()
            more = (
                set(self.program.choices[name].inputs.values())
                if name in self.program.choices
                else set()
            )
            if with_parents and name in self.program.parents:
                more.add(self.program.parents[name])
            pending += more - seen
            seen |= more
        return {self.keys[name] for name in seen if name in self.keys}

    def _held(self):
        program, held = self.program, {}
        entering, pending = {0: frozenset()}, {0}
        while pending:
            pending.remove(block := min(pending))
            pairs = entering[block]
            for step in program.steps[block]:
                if step.op is Op.COLLECT:
                    names = {name for _, name in pairs}
                    held.setdefault(self.safepoints[step.at], set()).update(self.objects(names))
                elif step.op is Op.POP:
                    pairs = frozenset()
                elif step.op is Op.STORE and step.cells[0].region in program.frames:
                    pairs = frozenset(pair for pair in pairs if pair[0] not in step.cells)
                    pairs |= {(step.cells[0], name) for name in step.objects}
                    self.ever_held |= self.objects(step.objects)
            for target in program.flow.successors[block]:
                if target not in entering or not pairs <= entering[target]:
                    entering[target] = pairs | entering.get(target, pairs)
                    pending.add(target)
        return held

    def _live(self):
        found = {}
        leaving = liveness(self.program, self.mortal).leaving
        for steps, names in zip(self.program.steps, map(set, leaving), strict=True):
            arguments = set()
            for step in reversed(steps):
                if step.op is Op.USE:
                    names.update(step.objects)
                elif step.op is Op.DEFINE:
                    names.difference_update(step.objects)
                elif step.op is Op.COLLECT:
                    arguments = {
                        s.objects[0] for s in steps if self._fills_array(s, step.at, steps)
                    }
                    found[self.safepoints[step.at]] = self.objects(names | arguments)
        return found

    @staticmethod
    def _fills_array(store, call, steps):
        if store.op is not Op.STORE or not store.objects or store.at.line > call.line:
            return False
        passed = [
            s for s in steps if s.op is Op.PASS and s.at is call and store.cells[0] in s.cells
        ]
        later = (s for s in steps if s.op is Op.STORE and store.at.line < s.at.line < call.line)
        return bool(passed) and not any(store.cells[0] in s.cells for s in later)

    def returning(self):
        """The safepoints from which some path does not end in `unreachable`."""
        flow = self.program.flow
        doomed, grew = set(), True
        while grew:
            before = len(doomed)
            for number in reversed(range(len(flow.blocks))):
                ends = flow.blocks[number].terminator.opcode
                if ends != "ret" and doomed.issuperset(flow.successors[number]):
                    doomed.add(number)
            grew = len(doomed) > before
        return {
            self.safepoints[step.at]: step.at
            for number, steps in enumerate(self.program.steps)
            if number not in doomed
            for step in steps
            if step.op is Op.COLLECT
        }


def retained(ours, julias, symbol, is_own):
    """(object, safepoint) pairs; None if the outputs cannot be lined up.

    `is_own` tells the function's loads from any that our pass added.
    """
    mine, theirs = Side(comparisons_as_uses(ours), symbol, is_own), Side(julias, symbol)
    if (len(mine.safepoints), mine.loads) != (len(theirs.safepoints), theirs.loads):
        return None
    names = {key: name for name, key in mine.keys.items()}
    found = []
    for number, call in mine.returning().items():
        alive = theirs.held[number] | theirs.live[number] | mine.live[number]
        for key in sorted((mine.held[number] & theirs.ever_held) - alive):
            keepers = mine.objects([names[key]], with_parents=True)
            if names[key] in mine.mortal and alive.isdisjoint(keepers):
                found.append((names[key], call))
    return found
