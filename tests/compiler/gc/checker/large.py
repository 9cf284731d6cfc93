"""Large functions of several shapes, each with about the given number of safepoints."""

from tests.compiler.gc.checker.generator import PRELUDE, spelled_out

MAKE = "call T @make(T {}, T null)"


def straight(count):
    """One block, in which each object lives across eight calls."""
    for i in range(count):
        yield f"%v{i} = {MAKE.format(f'%v{i - 8}' if i >= 8 else '%a')}"
    yield f"ret T %v{count - 1}"


def diamonds(count):
    """A chain of branches that merge in phis, all inside one loop, with a shared way out."""
    yield from ("br label %top", "top:", f"%p0 = phi T [ %a, %0 ], [ %p{count // 2}, %end ]")
    yield "br label %b0"
    for i in range(count // 2):
        yield from (
            f"b{i}:",
            f"%x{i} = {MAKE.format(f'%p{i}')}",
            f"br i1 %c, label %t{i}, label %j{i}",
        )
        yield from (
            f"t{i}:",
            f"%y{i} = {MAKE.format(f'%p{i}')}",
            f"br i1 %c, label %j{i}, label %out",
        )
        yield from (f"j{i}:", f"%p{i + 1} = phi T [ %x{i}, %b{i} ], [ %y{i}, %t{i} ]")
        yield f"br label %b{i + 1}"
    yield from (f"b{count // 2}:", "br label %end", "end:", "br i1 %c, label %top, label %out")
    yield from ("out:", "ret T %a")


def buffers(count):
    """A stack buffer and a dynamic call for every two safepoints."""
    for i in range(count // 2):
        yield f"%s{i} = alloca [2 x T]"
    for i in range(count // 2):
        yield f"call void @make_pair(ptr sret([2 x T]) %s{i})"
        yield f"%x{i} = load T, ptr %s{i}"
        last = f"%v{i - 1}" if i else "%a"
        yield f"%v{i} = call T (ptr, T, ...) @julia.call(ptr @j1_reader, T %a, T %x{i}, T {last})"
    yield f"ret T %v{count // 2 - 1}"


def all_live(count):
    """Every object lives to the end of the block."""
    for i in range(count // 2):
        yield f"%v{i} = {MAKE.format('null')}"
    for i in range(count // 2):
        yield f"%w{i} = {MAKE.format(f'%v{i}')}"
    yield "ret T %a"


def immutable_chain(count):
    """Each object is an immutable field of the one before, and the first lives to the end."""
    yield f"%v0 = {MAKE.format('null')}"
    for i in range(count):
        yield f"%d{i} = addrspacecast T %v{i} to ptr addrspace(11)"
        yield from (
            f"%v{i + 1} = load T, ptr addrspace(11) %d{i}, !tbaa !2",
            "call void @collect()",
        )
    yield "ret T %v0"


SHAPES = {
    shape.__name__: shape for shape in (straight, diamonds, buffers, all_live, immutable_chain)
}


def module(shape, count):
    lines = [line if line.endswith(":") else f"  {line}" for line in SHAPES[shape](count)]
    return PRELUDE + spelled_out("\n".join(["define T @large(T %a, i1 %c) {", *lines, "}\n"]))
