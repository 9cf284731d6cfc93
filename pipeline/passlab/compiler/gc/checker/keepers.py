"""Which objects keep which others alive, on every path.

An object is alive if its parent is, if every object that it may be is, or if a choice made in step
with it is. Each such rule names objects whose definitions dominate the one they keep, or share its
block. In SSA form they are therefore never redefined while the kept object is still to be used.
"""

from collections import defaultdict
from collections.abc import Container, Generator, Iterable, Iterator
from functools import cached_property

from passlab.compiler.gc.checker.steps import LASTING, UNDEFINED, Program
from passlab.compiler.ir.graphs import reachable

Support = frozenset[str]
_Proof = Generator[str, Support | None, Support | None]


class Keepers:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._parents = program.parents
        self._choices = program.choices
        made = program.home.keys() - self._parents.keys() - self._choices.keys()
        self.mortal = self._spread(made, through_parents=True)
        self.undefined = self._spread({UNDEFINED}, through_parents=False)
        self._last_support: dict[str, Support] = {}
        self._candidates: dict[str, list[str] | None] = {}
        self._twins: dict[str, list[str]] = {}

    def _spread(self, seeds: set[str], *, through_parents: bool) -> set[str]:
        """`seeds`, and every object that may be one of them or be held by one."""
        heirs = defaultdict(list)
        for name, choice in self._choices.items():
            for source in choice.inputs.values():
                heirs[source].append(name)
        for name, parent in self._parents.items() if through_parents else ():
            heirs[parent].append(name)
        return seeds | reachable(seeds & heirs.keys(), heirs.get)

    def support(self, name: str, *alive: Container[str]) -> Support | None:
        """Objects among those known to be `alive` that together keep `name` alive, or None."""
        answers: dict[str, Support | None] = {name: None}
        proofs = [(name, self._prove(name, alive))]
        answer = None
        while proofs:  # Recursion, with an explicit stack: chains of parents can be very long.
            goal, proof = proofs[-1]
            try:
                question = proof.send(answer)
            except StopIteration as stop:
                answer = answers[goal] = stop.value
                proofs.pop()
                continue
            if question not in answers:
                answers[question] = None
                proofs.append((question, self._prove(question, alive)))
            answer = answers[question]
        return answer

    def _prove(self, name: str, alive: Iterable[Container[str]]) -> _Proof:
        if name not in self.mortal:
            return frozenset()
        if any(name in known for known in alive):
            return frozenset([name])
        for rule in self._rules(name):
            support: set[str] = set()
            for keeper in rule:
                if (part := (yield keeper)) is None:
                    break
                support |= part
            else:
                self._last_support[name] = frozenset(support)
                return self._last_support[name]
        return None

    def _rules(self, name: str) -> Iterator[Iterable[str]]:
        """Sets of objects, any one of which keeps `name` alive if all its members are."""
        if name in self._last_support:
            yield self._last_support[name]
        if name in self._parents:
            yield [self._parents[name]]
        elif name in self._choices:
            if (candidates := self._candidates_for(name)) is not None:
                yield candidates
            yield from ([twin] for twin in self._twins_of(name))

    def ancestors(self, name: str, most: int) -> Iterator[str]:
        """`name`, then the nearest objects that alone keep it alive."""
        for _ in range(most):
            yield name
            if len(support := self._last_support.get(name, ())) == 1:
                yield from support
            if (name := self._parents.get(name, LASTING)) == LASTING:
                return

    def _candidates_for(self, name: str) -> list[str] | None:
        if name not in self._candidates:
            selector, inputs = self._choices[name]
            if isinstance(selector, int):
                self._candidates[name] = self._sources_above(name, selector)
            else:
                self._candidates[name] = list(inputs.values())
        return self._candidates[name]

    def _sources_above(self, phi: str, block: int) -> list[str] | None:
        """The objects from before `block` that a phi's value is, or hangs from, on every path.

        An input that is made anew in a loop does not count: the phi holds the previous one.
        """
        sources, pending, seen = [], [phi], {phi}
        while pending:
            name = pending.pop()
            if name not in self.mortal:
                continue
            if self._comes_before(self._program.home[name], block):
                sources.append(name)
                continue
            if name in self._parents:
                inputs = {self._parents[name]}
            elif name in self._choices:
                inputs = set(self._choices[name].inputs.values())
            else:
                return None
            pending += sorted(inputs - seen)
            seen |= inputs
        return sources

    def _comes_before(self, above: int, below: int) -> bool:
        return above < 0 or (above != below and self._program.flow.dominates(above, below))

    @cached_property
    def _in_step(self) -> dict[int | str, list[str]]:
        groups = defaultdict(list)
        for name, choice in self._choices.items():
            groups[choice.selector].append(name)
        return groups

    def _twins_of(self, name: str) -> list[str]:
        """The choices whose pick always keeps this one's pick alive, as a lifted phi's does."""
        if name not in self._twins:
            home = self._program.home
            self._twins[name] = [
                other
                for other in self._in_step[self._choices[name].selector]
                if other != name and home[other] == home[name] and self._covers(other, name)
            ]
        return self._twins[name]

    def _covers(self, keeper: str, kept: str) -> bool:
        """Pairs met again are assumed, which is induction on the number of loop iterations."""
        pending, seen = [(keeper, kept)], {(keeper, kept)}
        while pending:
            keeper, kept = pending.pop()
            if keeper == kept or kept not in self.mortal:
                continue
            if (pairs := self._covered_if(keeper, kept)) is None:
                return False
            pending += pairs - seen
            seen |= pairs
        return True

    def _covered_if(self, keeper: str, kept: str) -> set[tuple[str, str]] | None:
        if kept in self._parents:
            return {(keeper, self._parents[kept])}
        if (choice := self._choices.get(kept)) is None:
            return None
        twin = self._choices.get(keeper)
        if twin and twin.selector == choice.selector and twin.inputs.keys() == choice.inputs.keys():
            return {(twin.inputs[key], source) for key, source in choice.inputs.items()}
        candidates = self._candidates_for(kept)
        return None if candidates is None else {(keeper, source) for source in candidates}
