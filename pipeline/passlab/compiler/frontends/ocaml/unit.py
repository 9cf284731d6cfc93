"""Compiles one unit: the passes from Lambda to LLVM IR, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from passlab.compiler.frontends.ocaml import (
    closures,
    conventions,
    dead_code,
    from_lambda,
    interface,
    known,
    offsets,
    support,
)
from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.care import Care
from passlab.compiler.frontends.ocaml.constants import lift, order, toplevel
from passlab.compiler.frontends.ocaml.emit import unit as emit
from passlab.compiler.frontends.ocaml.emit.module import Module
from passlab.compiler.frontends.ocaml.foresight import Foresight
from passlab.compiler.frontends.ocaml.interface import Interface, Knowledge
from passlab.compiler.frontends.ocaml.names import Names
from passlab.compiler.frontends.ocaml.specialise import rounds
from passlab.model.axes import Settings


@dataclass(frozen=True)
class Summary:
    """What linking needs to know of a unit."""

    entry: str
    helpers: frozenset[tuple[str, int]]
    origins: dict[str, t.Origin]
    uses: support.Uses
    externals: list[str]
    metrics: dict[str, float]


def imports(exported: dict[str, Any]) -> list[str]:
    named = (node[2][0] for node in exported["nodes"] if node[:2] == ["primitive", "unit"])
    return sorted({*named, *exported["required"]} - {exported["name"]})


def compile_unit(
    exported: dict[str, Any],
    imported: Mapping[str, Interface],
    settings: Settings,
    *,
    file: str,
    care: Care,
) -> tuple[str, Interface, Summary]:
    names = Names(exported["name"])
    lifting, specialising = (settings[axis] == "on" for axis in ("lift_constants", "specialise"))
    knowledge = Knowledge()
    for other in imported.values():
        knowledge.add(other.knowledge)

    def fields_of(unit: str, index: int | None) -> Sequence[t.Atom]:
        if unit not in imported:  # the program will be refused, once all that it lacks is known
            return [t.UNIT]
        return imported[unit].fields if index is None else [imported[unit].fields[index]]

    code, images = from_lambda.convert(
        exported, names, fields_of, Foresight(knowledge), lift=lifting, unbox=not care.keeps_boxes
    )
    if specialising:
        code = rounds.specialise(code, names, knowledge, unbox=not care.keeps_boxes)
    else:
        code = dead_code.remove(known.resolve(code, names, knowledge))
    lifted = lift.lift(code, names) if lifting else lift.Lifted(code, images)
    program = toplevel.initialise(lifted.code, lifted.definitions, names)
    groups = order.order(program)
    program = replace(program, definitions={n: program.definitions[n] for g in groups for n in g})

    nodes = program.nodes()
    sets = t.sets_within(nodes)
    captures = closures.free_variables(nodes)
    layout = offsets.assign(sets, captures, knowledge.places, settings["closure_layout"])
    static = [node for node in program.definitions.values() if isinstance(node, t.SetOfClosures)]
    closed = {function.symbol for node in static for function in node.functions}
    decided = conventions.decide(
        sets, closed, knowledge.conventions, checks_stack=care.checks_stack
    )
    knowledge.add(interface.learn(program, decided, layout))
    if specialising:
        interface.summarise(program, captures, knowledge)
    told = interface.export(program.fields, knowledge)

    visible = told.symbols | told.knowledge.functions.keys()
    module = Module(settings, knowledge, layout, visible, care)
    entry = emit.emit(module, program, sets, exported["name"], file)
    metrics: dict[str, float] = {
        "constants_lifted": len(program.definitions) if lifting else 0,
        "constants_shared": lifted.shared,
        "static_bytes": module.static_bytes,
        "closure_words": sum(block.words + 1 for block in layout.blocks.values()),
    }
    uses = support.uses(program, entry)
    summary = Summary(
        entry, frozenset(module.helpers), module.origins, uses, support.externals(program), metrics
    )
    return module.text(), told, summary
