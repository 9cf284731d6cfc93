"""Runs the analyses in order. A plan says what to write; it inserts no frame code itself."""

from itertools import chain

from passlab.compiler.gc.dialect import Dialect, roots_own_arguments
from passlab.compiler.gc.placement.allocas import find_allocas
from passlab.compiler.gc.placement.buffers import Buffers
from passlab.compiler.gc.placement.clearing import early_clears
from passlab.compiler.gc.placement.coloring import color, interference, place_buffers, separate
from passlab.compiler.gc.placement.disguises import refuse_disguised_pointers
from passlab.compiler.gc.placement.frames import Frames
from passlab.compiler.gc.placement.hoisting import loop_invariant_roots
from passlab.compiler.gc.placement.liveness import Liveness, find_needs
from passlab.compiler.gc.placement.numbering import Numbering
from passlab.compiler.gc.placement.prepare import prepare
from passlab.compiler.gc.placement.refinement import Refinement
from passlab.compiler.gc.placement.scan import Point, Scan
from passlab.compiler.gc.placement.shadows import add_shadows
from passlab.compiler.gc.placement.stores import Setting, Stores
from passlab.compiler.ir import Function
from passlab.model.axes import Settings


class Plan:
    def __init__(self, function: Function, dialect: Dialect, settings: Settings) -> None:
        self.function = function
        self.dialect = dialect
        self.settings = settings
        self.colors = settings["coloring"] == "on"
        self.sinks = settings["store_sinking"] == "on"
        # Other functions keep to what Julia's final lowering assumes: one push, of every slot.
        self.lean_pushes = roots_own_arguments(function)
        self._number()
        self._find_liveness()
        self._find_slots()

    def _number(self) -> None:
        function, dialect, settings = self.function, self.dialect, self.settings
        self.flow, provenance = prepare(function, dialect)
        allocas = find_allocas(self.flow, provenance)
        refuse_disguised_pointers(allocas, provenance)
        self.shadow_stores = add_shadows(function, allocas, dialect)
        if any(self.shadow_stores):
            self.flow, provenance = prepare(function, dialect)
            allocas = find_allocas(self.flow, provenance)
        self.numbering = Numbering(function, self.flow, provenance)
        self.values = len(self.numbering.roots)
        self.refinement = Refinement(self.numbering, settings["refinement"] == "on")
        shared = settings["alloca_slots"] == "shared"
        self.buffers = Buffers(self.values, allocas, self.flow.blocks[0], dialect, shared)

    def _find_liveness(self) -> None:
        self.scan = Scan(self.numbering, self.refinement, self.buffers, self.sinks)
        self.points = list(chain.from_iterable(self.scan.points))
        self.safepoints = [point for point in self.points if point.is_safepoint]
        self.liveness = Liveness(self.numbering, self.refinement.free, self.scan)
        has_roots = self.buffers.all or any(
            point.live or max(point.arguments, default=-1) >= 0 for point in self.safepoints
        )
        if self.settings["call_frames"] == "merged" and (has_roots or self.liveness.pinned):
            self.scan.merge_argument_arrays()
        else:
            self.scan.root_array_arguments()
        unseen = sum(len(buffer.words) for buffer in self.buffers.all if buffer.opaque)
        self.lower_bound = unseen + find_needs(
            self.points, self.liveness, self.refinement, self.buffers, self.values
        )

    def _find_slots(self) -> None:
        pinned, live_in = self.liveness.pinned, self.liveness.live_in
        whole = bool(pinned) or not self.sinks
        whole |= any(point.returns_twice for point in self.points)
        cold_alone = self.lean_pushes and not self.buffers.all
        self.frames = Frames(self.flow, self.scan.points, whole, cold_alone)
        hoisted = {}
        if self.sinks and self.frames.can_split_edges:
            hoisted = loop_invariant_roots(self.flow, self.scan.points, live_in)
        cliques = [p.need for p in self.points if p.framed or not self.colors]
        for header, roots in hoisted.items():
            words = [n for n in live_in[header] if n >= self.values and n not in pinned]
            cliques.append(roots.union(words))
        graph = interference(cliques)
        exclusive = {n for point in self.points if point.returns_twice for n in point.need}
        self.slots = place_buffers(graph, self.buffers.all, pinned | exclusive)
        if self.colors:
            color(graph, self.slots, pinned | exclusive, self._partners())
        else:
            separate(graph, self.slots)
        alone = [len(point.need) for point in self.points if not point.framed]
        self.size = max(max(self.slots.values(), default=-1) + 1, max(alone, default=0))
        setting = Setting(
            self.flow,
            self.scan.points,
            live_in,
            self.frames,
            hoisted,
            self.slots,
            self.refinement,
            self.values,
            self.settings["slot_reset"] == "on",
        )
        self.stores = Stores(setting, {})
        if self.frames.can_split_edges and (early := early_clears(self.stores)):
            self.stores = Stores(setting, early)

    def _partners(self) -> dict[int, list[int]]:
        """For each object, the numbers whose slot would save it a store or a clearing store."""
        partners: dict[int, list[int]] = {}
        for point in self.scan.generic_calls:
            words = point.array.words if point.array else ()
            for word, argument in zip(words, point.arguments, strict=False):
                partners.setdefault(argument, []).append(word)
        for number, root in enumerate(self.numbering.roots):
            for each in root.inputs:
                partners.setdefault(number, []).append(each)
                partners.setdefault(each, []).append(number)
        return partners

    def slots_at(self, point: Point) -> dict[int, int]:
        """The slot of each number that a point needs. A cold safepoint that pushes the frame for
        itself alone packs its objects into the first slots."""
        if point.framed or not self.colors:
            return {number: self.slots[number] for number in sorted(point.need)}
        return {number: slot for slot, number in enumerate(sorted(point.need))}
