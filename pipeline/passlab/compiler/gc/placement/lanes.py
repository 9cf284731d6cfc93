"""Turns a variable index into a vector of derived pointers into selects, which can be lifted."""

from passlab.compiler.gc.dialect import TRACKED, Dialect
from passlab.compiler.ir import Edits, Function, Instruction, integer, parse_type

LANE_OPERATIONS = frozenset({"extractelement", "insertelement"})


def has_variable_lane(instruction: Instruction, dialect: Dialect) -> bool:
    """Of an instruction among `LANE_OPERATIONS`."""
    vector, *_, index = instruction.operands
    lanes = dialect.lanes(vector.type)
    return bool(lanes) and lanes[0].space != TRACKED and integer(index.value) is None


def select_lanes(function: Function, instructions: list[Instruction]) -> None:
    edits = Edits(function)
    for instruction in instructions:
        choose = _extract if instruction.opcode == "extractelement" else _insert
        last = choose(function, instruction, edits.before(instruction))
        instruction.rewrite(f"{instruction.name} = {last}{instruction.attachments}")
    edits.apply()


def _extract(function: Function, instruction: Instruction, code: list[str]) -> str:
    vector, index = instruction.operands[:2]
    last, type_ = f"extractelement {vector}, i32 0", instruction.type
    for lane in range(1, parse_type(vector.type).count):
        earlier, part, is_meant = (function.fresh("lane") for _ in range(3))
        code += [
            f"{earlier} = {last}",
            f"{part} = extractelement {vector}, i32 {lane}",
            f"{is_meant} = icmp eq {index}, {lane}",
        ]
        last = f"select i1 {is_meant}, {type_} {part}, {type_} {earlier}"
    return last


def _insert(function: Function, instruction: Instruction, code: list[str]) -> str:
    vector, new, index = instruction.operands[:3]
    count, empty = parse_type(vector.type).count, f"{vector.type} zeroinitializer"
    mask, first, every = (function.fresh("lane") for _ in range(3))
    code += [
        f"{mask} = insertelement <{count} x i1> zeroinitializer, i1 true, {index}",
        f"{first} = insertelement {empty}, {new}, i32 0",
        f"{every} = shufflevector {vector.type} {first}, {empty}, <{count} x i32> zeroinitializer",
    ]
    return f"select <{count} x i1> {mask}, {vector.type} {every}, {vector}"
