"""Random functions in the GC dialect, for the pass, the checker and collector.c.

Control flow is a random graph, often irreducible. An instruction takes its operands from values
that dominate it, so a function is valid SSA; every pointer that it can reach leads to an object.
"""

import random
import re
from pathlib import Path

T = "T"
DERIVED = "ptr addrspace(11)"
LOADED = "ptr addrspace(13)"
VECTOR = "<2 x T>"
DERIVED_VECTOR = "<2 x ptr addrspace(11)>"
MIXED = "{ T, i64, T }"
UNION = "{ T, i8 }"
DERIVED_PAIR = "[2 x ptr addrspace(11)]"
# Kinds of plain pointer, which are not LLVM types.
PAIR_BUFFER, MIXED_BUFFER, PRESERVED, ESCAPED = "pair", "mixed", "preserved", "escaped"

SSA_KINDS = [T, T, T, DERIVED, LOADED, VECTOR, DERIVED_VECTOR, MIXED, UNION, DERIVED_PAIR]

VISIBLE = [
    *["make", "make", "collect", "observe", "observe", "observe", "allocate", "field", "field"],
    *["mutate", "global", "derive", "select", "vector", "aggregate", "take_apart", "take_apart"],
    *["read_derived", "read_rooting", "dynamic_call", "attempt", "typeof", "table", "switch"],
]
BUFFERS = [
    *["fill_buffer", "fill_buffer", "use_buffer", "use_buffer", "use_buffer", "result_buffer"],
    *["copy_buffer", "scoped_buffer", "mixed_buffer", "use_mixed", "escape"],
]
# Placement removes what ties these uses to their objects, so only a native run can judge them.
HIDDEN = ["preserve", "bundle", "loaded"]
FEATURES = VISIBLE + BUFFERS + HIDDEN


def spelled_out(text):
    return re.sub(r"\bT\b", "ptr addrspace(10)", text)


PRELUDE = spelled_out(Path(__file__).with_name("prelude.ll").read_text())


def case(seed, features=FEATURES):
    """The definitions of `@case.SEED()` and of the functions that it calls."""
    rng = random.Random(seed)
    convention = rng.choice(["", "", "tailcc "])
    body = Body(rng, features, convention, f"@sink.{seed}").text()
    return spelled_out(f"""
define {convention}T @body.{seed}(T %a, T %b) noinline {{
{body}
}}

define tailcc T @sink.{seed}(T %a, T %b) noinline {{
  %r = call T @make(T %a, T %b)
  ret T %r
}}

define T @case.{seed}() noinline {{
  %a = call T @make(T null, T null)
  %b = call T @make(T null, T null)
  %r = call {convention}T @body.{seed}(T %a, T %b)
  ret T %r
}}
""")


def random_graph(rng, count):
    """Successor lists. The first successor is always later, so a run out of fuel ends."""
    graph = []
    for block in range(count - 1):
        others = rng.sample(range(1, count), rng.choice([0, 1, 1, 1, 2]) if count > 3 else 0)
        graph.append([block + 1, *(other for other in others if other != block + 1)])
    graph.append([])
    for block in range(count):
        if graph[block] and rng.random() < 0.2:
            graph[block].append(len(graph))
            graph.append([])
    return graph


def strict_dominators(graph):
    sources = [[b for b, targets in enumerate(graph) if t in targets] for t in range(len(graph))]
    above = [{0}] + [set(range(len(graph))) for _ in graph[1:]]
    for _ in graph:
        for block in range(1, len(graph)):
            above[block] = {block} | set.intersection(*(above[s] for s in sources[block]))
    return sources, [blocks - {block} for block, blocks in enumerate(above)]


class Body:
    def __init__(self, rng, features, convention, sink):
        self.rng, self.convention, self.sink = rng, convention, sink
        # Most functions use a few features heavily, which makes those meet more often.
        self.features = ["make", "observe", *rng.sample(features, rng.randint(4, len(features)))]
        self.lines, self.allocas, self.count, self.nesting = [], [], 0, 0
        self.values = [(T, "%a"), (T, "%b")]
        self.label = "%b0"

    def text(self):
        graph = random_graph(self.rng, self.rng.randint(1, 9))
        sources, above = strict_dominators(graph)
        ends, phis = {}, []
        for block, targets in enumerate(graph):
            if block:
                self.start(f"%b{block}")
                self.values = list(ends[max(above[block], key=lambda b: len(above[b]))][1])
                for kind in self.phi_kinds(len(sources[block])):
                    phis.append((len(self.lines), block, kind, self.value(kind, "phi")))
            self.operations(self.rng.randint(0, 7))
            self.branch(targets) if targets else self.leave()
            ends[block] = (self.label, list(self.values))
        for line, block, kind, name in phis:
            self.lines[line] = self.phi(name, kind, [ends[source] for source in sources[block]])
        return "\n".join(["b0:", *self.allocas, *self.lines])

    def phi_kinds(self, sources):
        """Only kinds that every predecessor can supply, since some dominator made one."""
        kinds = [kind for kind in SSA_KINDS if self.has(kind)]
        return self.rng.choices(kinds, k=self.rng.randint(0, 4 if sources > 1 else 1))

    def phi(self, name, kind, ends):
        pairs = [f"[ {self.pick(kind, values)}, {label} ]" for label, values in ends]
        return f"  {name} = phi {kind} {', '.join(pairs)}"

    def emit(self, text):
        self.lines.append(f"  {text}")

    def fresh(self):
        self.count += 1
        return f"%v{self.count}"

    def temporary(self, text):
        name = self.fresh()
        self.emit(f"{name} = {text}")
        return name

    def value(self, kind, text):
        self.values.append((kind, self.temporary(text)))
        return self.values[-1][1]

    def start(self, label):
        self.lines.append(f"{label[1:]}:")
        self.label = label

    def has(self, kind):
        return any(kind == other for other, _ in self.values)

    def pick(self, kind, values=None):
        names = [name for other, name in values or self.values if other == kind]
        return self.rng.choice(names[-3:] if self.rng.random() < 0.6 else names)

    def operand(self, kind=T):
        return f"{kind} {self.pick(kind)}"

    def derived(self):
        if self.has(DERIVED) and self.rng.random() < 0.4:
            return self.operand(DERIVED)
        return f"{DERIVED} {self.temporary(f'addrspacecast {self.operand()} to {DERIVED}')}"

    def word(self, base, index):
        return f"{DERIVED} {self.temporary(f'getelementptr i64, {base}, i64 {index}')}"

    def choice(self, count):
        return self.temporary(f"call i32 @choose(i32 {count})")

    def condition(self):
        return self.temporary(f"icmp eq i32 {self.choice(2)}, 0")

    def lane(self):
        return (
            f"i32 {self.rng.choice([0, 1, 0, 1, None]) or self.rng.choice([0, 0, self.choice(2)])}"
        )

    def see(self, address):
        self.emit(f"call void @observe(i64 {self.temporary(f'load i64, {address}')})")

    def operations(self, count):
        for feature in self.rng.choices(self.features, k=count):
            getattr(self, f"do_{feature}")()

    def branch(self, targets):
        if len(targets) == 1:
            self.emit(f"br label %b{targets[0]}")
        elif len(targets) == 2:
            self.emit(f"br i1 {self.condition()}, label %b{targets[0]}, label %b{targets[1]}")
        else:
            cases = " ".join(f"i32 {i}, label %b{t}" for i, t in enumerate(targets) if i)
            self.emit(f"switch i32 {self.choice(len(targets))}, label %b{targets[0]} [ {cases} ]")

    def leave(self):
        for _ in range(self.rng.randint(0, 3)):
            self.do_observe()
        way = self.rng.random()
        if way < 0.25:
            self.emit(f"call void @throw({self.operand()})")
            self.emit("unreachable")
        elif way < 0.6 and self.convention and not self.has(PRESERVED):
            call = f"musttail call tailcc T {self.sink}({self.operand()}, {self.operand()})"
            self.emit(f"ret T {self.temporary(call)}")
        else:
            self.emit(f"ret {self.operand()}")

    # Objects.

    def do_make(self):
        fields = [self.operand() if self.rng.random() < 0.3 else "T null" for _ in range(2)]
        return self.value(T, f"call T @make({', '.join(fields)})")

    def do_collect(self):
        self.emit("call void @collect()")

    def do_observe(self):
        self.see(self.word(self.derived(), 2))

    def do_allocate(self):
        chain = self.temporary("call ptr @julia.get_pgcstack()")
        task = self.temporary(f"getelementptr i8, ptr {chain}, i64 -152")
        children = [self.operand(), self.operand()]
        made = self.value(
            T, f"call T @julia.gc_alloc_obj(ptr {task}, i64 32, T inttoptr (i64 16 to T))"
        )
        base = f"{DERIVED} {self.temporary(f'addrspacecast T {made} to {DERIVED}')}"
        for index, child in enumerate(children):
            self.emit(f"store {child}, {self.word(base, index)}")
        self.emit(f"call void @initialise({base})")

    def do_field(self):
        if self.rng.random() < 0.6:
            self.value(T, f"load T, {self.derived()}, !tbaa !2")
        else:
            self.value(T, f"load T, {self.word(self.derived(), 1)}")

    def do_mutate(self):
        parent, child = self.operand(), self.operand()
        base = f"{DERIVED} {self.temporary(f'addrspacecast {parent} to {DERIVED}')}"
        if self.rng.random() < 0.2:
            self.value(T, f"atomicrmw xchg {self.word(base, 1)}, {child} monotonic")
        else:
            self.emit(f"store {child}, {self.word(base, 1)}")
        self.emit(f"call void (T, ...) @julia.write_barrier({parent}, {child})")

    def do_global(self):
        if self.rng.random() < 0.3:
            self.emit(f"store {self.operand()}, ptr @mutable_root")
        else:
            self.value(T, f"load T, ptr {self.rng.choice(['@permanent', '@mutable_root'])}")

    def do_typeof(self):
        type_ = self.temporary(f"call T @julia.typeof({self.operand()})")
        self.do_collect()
        self.emit(f"call void @observe(i64 {self.temporary(f'ptrtoint T {type_} to i64')})")

    def do_derive(self):
        self.value(DERIVED, f"getelementptr i8, {self.word(self.derived(), 1)}, i64 -8")

    def do_select(self):
        kind = self.rng.choice([kind for kind in SSA_KINDS if self.has(kind)])
        condition = f"i1 {self.condition()}"
        if kind[0] == "<" and self.rng.random() < 0.5:
            lanes = self.temporary(f"insertelement <2 x i1> <i1 0, i1 1>, {condition}, i32 0")
            condition = f"<2 x i1> {lanes}"
        self.value(kind, f"select {condition}, {self.operand(kind)}, {self.operand(kind)}")

    def static_or_heap(self, static):
        """Use a derived pointer to a static object after a safepoint, alone or merged."""
        if self.rng.random() < 0.5:
            merged = f"select i1 {self.condition()}, {DERIVED} {static}, {self.derived()}"
            static = self.temporary(merged)
        self.do_make()
        self.see(self.word(f"{DERIVED} {static}", 2))

    def do_table(self):
        table = "@table"
        if self.rng.random() < 0.3:
            table = self.temporary(f"select i1 {self.condition()}, ptr @table, ptr @other_table")
        entry = self.temporary(f"getelementptr {DERIVED}, ptr {table}, i32 {self.choice(3)}")
        if self.rng.random() < 0.3:
            both = self.temporary(f"load {DERIVED_VECTOR}, ptr {entry}, align 8")
            static = self.temporary(f"extractelement {DERIVED_VECTOR} {both}, {self.lane()}")
        else:
            static = self.temporary(f"load {DERIVED}, ptr {entry}")
        if self.rng.random() < 0.3:
            static = self.temporary(f"freeze {DERIVED} {static}")
        self.static_or_heap(static)

    def do_switch(self):
        """A phi of derived constants, of which the optimiser makes a table."""
        arms, after = [self.fresh() for _ in range(4)], self.fresh()
        cases = " ".join(f"i32 {i}, label {arm}" for i, arm in enumerate(arms) if i)
        self.emit(f"switch i32 {self.choice(4)}, label {arms[0]} [ {cases} ]")
        pairs = []
        for arm, index in zip(arms, self.rng.sample(range(4), 4), strict=True):
            self.start(arm)
            self.emit(f"br label {after}")
            address = f"ptr getelementptr (i8, ptr @statics, i64 {32 * index})"
            pairs.append(f"[ addrspacecast ({address} to {DERIVED}), {arm} ]")
        self.start(after)
        self.static_or_heap(self.temporary(f"phi {DERIVED} {', '.join(pairs)}"))

    def do_vector(self):
        way = self.rng.randrange(5 if self.has(VECTOR) else 2)
        if self.has(DERIVED_VECTOR) and self.rng.random() < 0.4:
            whole, part = self.operand(DERIVED_VECTOR), self.derived()
            self.value(DERIVED_VECTOR, f"insertelement {whole}, {part}, {self.lane()}")
        elif way == 0:
            self.value(VECTOR, f"load {VECTOR}, {self.derived()}, align 8")
        elif way == 1:
            half = self.temporary(f"insertelement {VECTOR} poison, {self.operand()}, i32 0")
            self.value(VECTOR, f"insertelement {VECTOR} {half}, {self.operand()}, i32 1")
        elif way == 2:
            mask = f"<2 x i32> <i32 {self.rng.randrange(4)}, i32 {self.rng.randrange(4)}>"
            self.value(
                VECTOR, f"shufflevector {self.operand(VECTOR)}, {self.operand(VECTOR)}, {mask}"
            )
        elif way == 3:
            self.value(
                VECTOR, f"insertelement {self.operand(VECTOR)}, {self.operand()}, {self.lane()}"
            )
        else:
            self.value(DERIVED_VECTOR, f"addrspacecast {self.operand(VECTOR)} to {DERIVED_VECTOR}")

    def do_aggregate(self):
        way = self.rng.randrange(3)
        if way == 0:
            self.value(UNION, f"call {UNION} @make_union()")
        elif way == 1:
            half = self.temporary(f"insertvalue {MIXED} zeroinitializer, {self.operand()}, 0")
            self.value(MIXED, f"insertvalue {MIXED} {half}, {self.operand()}, 2")
        else:
            half = self.temporary(f"insertvalue {DERIVED_PAIR} undef, {self.derived()}, 0")
            self.value(DERIVED_PAIR, f"insertvalue {DERIVED_PAIR} {half}, {self.derived()}, 1")

    def do_take_apart(self):
        wholes = [VECTOR, DERIVED_VECTOR, MIXED, UNION, DERIVED_PAIR]
        for kind in self.rng.sample(wholes, 3):
            if not self.has(kind):
                continue
            part = DERIVED if DERIVED in kind else T
            if kind[0] == "<":
                self.value(part, f"extractelement {self.operand(kind)}, {self.lane()}")
            else:
                index = self.rng.choice({MIXED: [0, 2], UNION: [0], DERIVED_PAIR: [0, 1]}[kind])
                self.value(part, f"extractvalue {self.operand(kind)}, {index}")
            self.do_observe()

    # Calls.

    def do_read_derived(self):
        self.emit(f"call void @read_derived({self.derived()})")

    def do_read_rooting(self):
        lent = self.temporary(f"addrspacecast {self.operand()} to ptr addrspace(12)")
        self.emit(f"call void @read_rooting(ptr addrspace(12) {lent})")

    def do_dynamic_call(self):
        head = self.rng.choice(
            [
                "(ptr, T, ...) @julia.call(ptr @j1_reader",
                "(ptr, T, ...) @julia.call(ptr @ijl_apply_generic",
                f"(ptr, T, T, ...) @julia.call2(ptr @ijl_invoke, {self.operand()}",
            ]
        )
        arguments = [self.operand() for _ in range(self.rng.randint(1, 5))]
        self.value(T, f"call T {head}, {', '.join(arguments)})")

    def do_attempt(self):
        """A try block and its handler, which is entered by a second return from setjmp."""
        if self.nesting == 2:
            return
        self.nesting += 1
        body, handler, after = self.fresh(), self.fresh(), self.fresh()
        buffer = self.temporary("call ptr @enter_handler()")
        thrown = self.temporary(f"call i32 @_setjmp(ptr {buffer}) returns_twice")
        first = self.temporary(f"icmp eq i32 {thrown}, 0")
        self.emit(f"br i1 {first}, label {body}, label {handler}")
        before, ends = self.values, []
        for label in (body, handler):
            self.start(label)
            self.values = list(before)
            if label == body:
                self.operations(3)
                self.emit("call void @maybe_throw()")
            self.emit("call void @leave_handler()")
            self.operations(2)
            self.emit(f"br label {after}")
            ends.append((self.label, self.values))
        self.start(after)
        self.values = [*before, (T, self.fresh())]
        self.lines.append(self.phi(self.values[-1][1], T, ends))
        self.nesting -= 1

    # Uses through plain pointers.

    def raw(self, owner):
        derived = self.temporary(f"addrspacecast {owner} to {DERIVED}")
        return self.temporary(f"call ptr @julia.pointer_from_objref({DERIVED} {derived})")

    def do_preserve(self):
        if self.has(PRESERVED) and self.rng.random() < 0.5:
            self.emit(f"call void @read_raw(ptr {self.pick(PRESERVED)})")
            return
        owner = self.operand()
        token = self.temporary(f"call token (...) @llvm.julia.gc_preserve_begin({owner})")
        raw = self.raw(owner)
        if self.rng.random() < 0.3:
            self.values.append((PRESERVED, raw))
            return
        self.operations(1)
        self.emit(f"call void @read_raw(ptr {raw})")
        self.emit(f"call void @llvm.julia.gc_preserve_end(token {token})")

    def do_bundle(self):
        owner = self.operand()
        self.emit(f'call void @read_raw(ptr {self.raw(owner)}) [ "jl_roots"({owner}) ]')

    def do_loaded(self):
        if self.has(LOADED) and self.rng.random() < 0.6:
            self.see(self.operand(LOADED))
            return
        owner = self.operand()
        base = f"{DERIVED} {self.temporary(f'addrspacecast {owner} to {DERIVED}')}"
        data = self.temporary(f"load ptr, {self.word(base, 3)}")
        self.value(LOADED, f"call {LOADED} @julia.gc_loaded({owner}, ptr {data})")

    # Stack buffers. One is among the values only once all of it has been written.

    def alloca(self, type_="[2 x T]"):
        name = self.fresh()
        self.allocas.append(f"  {name} = alloca {type_}, align 8")
        if type_ != MIXED and self.rng.random() < 0.3:
            self.allocas.append(f"  call void @llvm.memset.p0.i64(ptr {name}, i8 0, i64 16, i1 0)")
        return name

    def element(self, buffer, index):
        return f"ptr {self.temporary(f'getelementptr inbounds T, ptr {buffer}, {index}')}"

    def some_buffer(self):
        if self.has(PAIR_BUFFER) and self.rng.random() < 0.3:
            return self.pick(PAIR_BUFFER)
        return self.alloca(self.rng.choice(["[2 x T]", "T, i32 2", "{ T, T }"]))

    def fill(self, buffer):
        if self.has(VECTOR) and self.rng.random() < 0.3:
            self.emit(f"store {self.operand(VECTOR)}, ptr {buffer}, align 8")
            return
        self.emit(f"store {self.operand()}, ptr {buffer}")
        if self.rng.random() < 0.3:
            self.do_make()
        self.emit(f"store {self.operand()}, {self.element(buffer, 'i32 1')}")

    def do_fill_buffer(self):
        buffer = self.some_buffer()
        self.fill(buffer)
        self.values.append((PAIR_BUFFER, buffer))

    def do_use_buffer(self):
        if not self.has(PAIR_BUFFER):
            return
        buffer, way = self.pick(PAIR_BUFFER), self.rng.randrange(4)
        if self.rng.random() < 0.15:
            other = self.pick(PAIR_BUFFER)
            buffer = self.temporary(f"select i1 {self.condition()}, ptr {buffer}, ptr {other}")
        if way == 0:
            self.emit(f"call void @read_buffer(ptr nocapture readonly {buffer}, i64 2)")
        elif way == 1:
            self.emit(f"store {self.operand()}, {self.element(buffer, self.lane())}")
        else:
            self.value(T, f"load T, {self.element(buffer, self.lane())}")
            self.do_observe()

    def do_result_buffer(self):
        buffer = self.some_buffer()
        if self.rng.random() < 0.5:
            self.emit(f"call void @make_pair(ptr sret([2 x T]) {buffer})")
        else:
            result = self.alloca("[3 x i64]")
            self.emit(f"call void @make_mixed(ptr sret({MIXED}) {result}, ptr nocapture {buffer})")
        self.values.append((PAIR_BUFFER, buffer))

    def do_copy_buffer(self):
        buffer = self.alloca()
        if self.has(PAIR_BUFFER) and self.rng.random() < 0.5:
            source = f"p0.i64(ptr {buffer}, ptr {self.pick(PAIR_BUFFER)}"
        else:
            source = f"p11.i64(ptr {buffer}, {self.derived()}"
        self.emit(f"call void @llvm.memcpy.p0.{source}, i64 16, i1 0)")
        self.values.append((PAIR_BUFFER, buffer))

    def do_scoped_buffer(self):
        buffer = self.alloca()
        self.emit(f"call void @llvm.lifetime.start.p0(i64 16, ptr {buffer})")
        self.fill(buffer)
        self.emit(f"call void @read_buffer(ptr nocapture readonly {buffer}, i64 2)")
        self.emit(f"call void @llvm.lifetime.end.p0(i64 16, ptr {buffer})")

    def do_mixed_buffer(self):
        buffer = self.alloca(MIXED)
        if self.has(MIXED_BUFFER) and self.rng.random() < 0.3:
            source = self.pick(MIXED_BUFFER)
            self.emit(f"call void @llvm.memcpy.p0.p0.i64(ptr {buffer}, ptr {source}, i64 24, i1 0)")
        elif self.has(MIXED) and self.rng.random() < 0.5:
            self.emit(f"store {self.operand(MIXED)}, ptr {buffer}")
        else:
            for index in (0, 2):
                self.emit(f"store {self.operand()}, {self.element(buffer, f'i32 {index}')}")
        self.values.append((MIXED_BUFFER, buffer))

    def do_use_mixed(self):
        if self.has(MIXED_BUFFER):
            index = self.rng.choice([0, 2, None])
            index = self.temporary(f"shl i32 {self.choice(2)}, 1") if index is None else index
            field = self.element(self.pick(MIXED_BUFFER), f"i32 {index}")
            if self.rng.random() < 0.5:
                self.emit(f"store {self.operand()}, {field}")
            else:
                self.value(T, f"load T, {field}")
                self.do_observe()

    def do_escape(self):
        if self.has(ESCAPED):
            self.emit("call void @read_kept()")
        elif self.has(PAIR_BUFFER):
            self.emit(f"call void @keep_address(ptr {self.pick(PAIR_BUFFER)})")
            self.values.append((ESCAPED, ""))
