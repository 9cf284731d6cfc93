"""The collector of a program with `runtime: own`, which is reached only through calls.

The code refers to nothing but names in runtime/passlab.h, so no such collector has to know the
heap or the calling conventions of ours.
"""

from passlab.compiler.gc.collectors.collector import Collector
from passlab.compiler.gc.dialect import LEAF
from passlab.compiler.gc.lowering.replacement import Emitter, arguments
from passlab.compiler.ir import Instruction, Operand


class OwnCollector(Collector):
    def write_barrier(self, out: Emitter, call: Instruction) -> None:
        (parent,) = arguments(call, 1)
        derived = out.pointer("i64", 11)
        fields = out.value(derived, f"addrspacecast {parent} to {derived}")
        header = out.value("i64", f"load i64, {out.element(fields, 'i64', -1, 11)}")
        _wrote(out, parent, Operand("i64", "0"), out.value("i64", f"lshr {header}, 10"))

    def field_barrier(self, out: Emitter, call: Instruction) -> None:
        parent, _, index = arguments(call, 3)
        _wrote(out, parent, index, Operand("i64", "1"))


def _wrote(out: Emitter, parent: Operand, first: Operand, count: Operand) -> None:
    callee = "void @passlab_wrote"
    out.module.declare("passlab_wrote", f"declare {callee}({out.tracked}, i64, i64) nounwind")
    out.emit(f"call {callee}({parent}, {first}, {count}) {LEAF}")
