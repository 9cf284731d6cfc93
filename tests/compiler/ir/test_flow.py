"""Dominators and loops against their definitions, on random graphs."""

from hypothesis import given
from hypothesis import strategies as st

from passlab.compiler import ir


def flow_of(edges):
    blocks = [
        f"b{number}:\n  indirectbr ptr null, [{', '.join(f'label %b{t}' for t in targets)}]"
        for number, targets in enumerate(edges)
    ]
    text = "define void @f() {\n" + "\n".join(blocks) + "\n}"
    return ir.ControlFlow(ir.parse(text).definitions[0])


def reached(starts, edges, avoiding):
    seen, pending = set(), list(starts)
    while pending:
        if (block := pending.pop()) != avoiding and block not in seen:
            seen.add(block)
            pending += edges[block]
    return seen


@given(st.lists(st.lists(st.integers(1, 9), min_size=1, max_size=3), min_size=10, max_size=10))
def test_dominators_and_loops(edges):
    flow = flow_of(edges)
    blocks = range(len(flow.blocks))
    for above in blocks:
        around = reached([0], flow.successors, above)
        assert [flow.dominates(above, b) for b in blocks] == [b not in around for b in blocks]
    bodies = {header: reached(flow.latches(header), flow.predecessors, header) for header in blocks}
    for block in blocks:
        assert flow.loops[block] == max((h for h in blocks if block in bodies[h]), default=-1)


def test_a_long_chain_needs_no_recursion():
    flow = flow_of([[number + 1] for number in range(5000)] + [[1]])
    assert flow.dominates(1, 5000)
    assert flow.loops[5000] == 1
