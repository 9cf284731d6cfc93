"""A user's collector, which runtime/passlab_collector.h describes."""

from passlab.compiler.gc.collectors.own import OwnCollector
from passlab.compiler.gc.lowering.replacement import Emitter
from passlab.compiler.ir import Instruction

_ALWAYS = (
    *("passlab_start_collector", "passlab_alloc_raw", "passlab_collect", "passlab_counters"),
    *("passlab_visit_roots", "passlab_finish_marking", "passlab_is_marked"),
)


class OutsideCollector(OwnCollector):
    sources = ("outside.c",)
    allocator, alloc = "passlab_bump", "passlab_poll_alloc"

    def __init__(self, *, barriers: bool, inline_bytes: int) -> None:
        self.has_nursery = self.barriers = barriers
        self.inline_bytes = inline_bytes

    @property
    def defines(self) -> list[str]:
        """What the user's files must."""
        barriers = ["passlab_wrote", "passlab_wrote_field"] * self.barriers
        return [
            *_ALWAYS,
            *barriers,
            *[self.allocator, "passlab_alloc_bytes"] * bool(self.inline_bytes),
        ]

    def compile_flags(self) -> list[str]:
        return [f"-DBARRIERS={self.barriers:d}", f"-DINLINE={self.inline_bytes}"]

    def refill(self, out: Emitter) -> tuple[str, str]:
        return "ccc", "passlab_poll_alloc_bytes"

    def write_barrier(self, out: Emitter, call: Instruction) -> None:
        if self.barriers:
            super().write_barrier(out, call)

    def field_barrier(self, out: Emitter, call: Instruction) -> None:
        if self.barriers:
            super().field_barrier(out, call)
