"""Finds the objects that something else keeps alive.

An object is *free* if it is permanent or rooted by the caller. Otherwise it may have *keepers*:
while all of them are alive, so is it. A keeper's definition always dominates the object's, which
is what stops a loop's phi from being kept by an object of a later turn.
"""

from collections.abc import Container

from passlab.compiler.gc.placement.numbering import Numbering, Numbers
from passlab.compiler.gc.placement.provenance import EXTERNAL, PERMANENT, UNTRACKED
from passlab.compiler.ir.graphs import reachable

# Searches stop here, at the cost of a slot, so that time stays linear.
_MAX_CHAIN = 24
_MAX_EXPANSION = 64


class Refinement:
    def __init__(self, numbering: Numbering, enabled: bool) -> None:
        self._numbering = numbering
        self._sources = self._find_sources()
        self._standing = self._find_standing()
        self.free: Container[int] = self._standing if enabled else ()
        self.keepers: dict[int, Numbers] = self._find_keepers() if enabled else {}

    def is_permanent(self, number: int) -> bool:
        return self._standing.get(number, number) == PERMANENT

    def is_kept(self, number: int, alive: Container[int], known: dict[int, bool]) -> bool:
        """Whether the objects in `alive` keep this one alive. `known` caches answers for them."""
        if number not in self.keepers:
            return False
        if number not in known:
            known[number] = all(
                keeper in alive or self.is_kept(keeper, alive, known)
                for keeper in self.keepers[number]
            )
        return known[number]

    def _find_sources(self) -> dict[int, Numbers]:
        """For each object, those that it is one of, or an immutable field of."""
        numbering = self._numbering
        sources = {n: root.inputs for n, root in enumerate(numbering.roots) if root.inputs}
        untracked = reachable([UNTRACKED], _users(sources).get)
        for instruction, numbers in numbering.defined.items():
            if instruction is None:
                continue
            source = UNTRACKED
            if instruction.opcode == "load":
                parent = numbering.of(instruction.operands[0], instruction)
                if not parent:
                    source = numbering.provenance.of_loaded(instruction)
                elif numbering.dialect.is_immutable(instruction):
                    source = parent[0]
            elif instruction.opcode == "addrspacecast":
                source = numbering.provenance.of_object(instruction.operands[0].value)
            elif instruction.callee == "julia.typeof":
                source = PERMANENT
            if source not in untracked:
                sources.update(dict.fromkeys(numbers, (source,)))
        return sources

    def _find_standing(self) -> dict[int, int]:
        """PERMANENT or EXTERNAL for each object whose sources all are, round loops too."""
        users = _users(self._sources)
        mortal = reachable([n for n in users if n >= 0 and n not in self._sources], users.get)
        borrowed = reachable([EXTERNAL, UNTRACKED], users.get)
        return {
            number: EXTERNAL if number in borrowed else PERMANENT
            for number in self._sources
            if number not in mortal
        }

    def _find_keepers(self) -> dict[int, Numbers]:
        keepers: dict[int, Numbers] = {}
        depth: dict[int, int] = {}
        for number in sorted(self._sources.keys() - self._standing.keys()):
            if self._is_phi(number):
                found = self._keepers_of_phi(number)
            else:
                found = tuple(n for n in self._sources[number] if not self._is_free(n))
            length = 1 + max((depth.get(keeper, 0) for keeper in found), default=0)
            if found and length <= _MAX_CHAIN and max(found) < number:
                keepers[number], depth[number] = found, length
        return keepers

    def _keepers_of_phi(self, phi: int) -> Numbers:
        """Trace the inputs back to objects that were defined before the phi's block."""
        roots = self._numbering.roots
        found, seen, merges = [], {phi}, {roots[phi].block}
        pending, budget = list(self._sources[phi]), _MAX_EXPANSION
        while pending:
            number = pending.pop()
            if number in seen or self._is_free(number):
                continue
            seen.add(number)
            if self._precedes(number, roots[phi].block):
                found.append(number)
            elif number in self._sources and budget >= len(self._sources[number]):
                budget -= len(self._sources[number])
                pending += self._sources[number]
                if self._is_phi(number):
                    merges.add(roots[number].block)
            else:
                return ()
        is_current = all(self._precedes(keeper, block) for keeper in found for block in merges)
        return tuple(found) if is_current else ()

    def _precedes(self, number: int, block: int) -> bool:
        home = self._numbering.roots[number].block
        return home != block and self._numbering.flow.dominates(home, block)

    def _is_phi(self, number: int) -> bool:
        instruction = self._numbering.roots[number].instruction
        return instruction is not None and instruction.opcode == "phi"

    def _is_free(self, number: int) -> bool:
        return number < 0 or number in self._standing


def _users(sources: dict[int, Numbers]) -> dict[int, list[int]]:
    users: dict[int, list[int]] = {}
    for number, inputs in sources.items():
        for source in inputs:
            users.setdefault(source, []).append(number)
    return users
