"""What is particular to x86-64 Linux, the one supported platform.

No other source names its instructions or registers. `runtime/` has the runtime's share.
"""

import re

TRIPLE = "x86_64-unknown-linux-gnu"
FIXED_CPU = "haswell"  # one with vectors, for code that must not depend on the host
WORD_BYTES = 8

OUR_TRIPLES = re.compile(r"(?:x86_64|amd64)(?:-\w+)?-linux(?:-gnu|-musl)?|x86_64(?:-unknown)*|")
FOREIGN_LAYOUT = re.compile(r"E|p0?:(?!64\b).*")  # a part of a data layout

# The GC dialect's address spaces are non-integral, so LLVM never turns their pointers into numbers.
NON_INTEGRAL = "ni:10:11:12:13"
DATA_LAYOUT = (
    f"e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128-{NON_INTEGRAL}"
)

# LLVM miscompiles guaranteed tail calls that pass arguments on the stack.
REGISTER_ARGUMENTS = 6
FLOAT_REGISTER_ARGUMENTS = 8

# The processor's own conversion from a double to an integer, defined for every input.
TRUNCATE_DOUBLE = "llvm.x86.sse2.cvttsd2si64"

# The runtime's slow paths keep the vector registers only as far as SSE has them.
WIDE_VECTORS = "+avx"
USUAL_SYNTAX = ".att_syntax"

# Options of `clang -cc1` that the IR carries, and flags of its driver that we cannot build for.
CARRIED_OPTIONS = (
    r"-disable-red-zone|-inline-asm|-mllvm -x86-asm-syntax|-fcf-protection"
    r"|-m(?:long-double-\d+|fpmath|prefer-vector-width|function-return|cmodel=small)"
)
REFUSED_FLAGS = {
    r"-m(?:16|x?32|cmodel=(?!small).*)": "passlab builds for x86-64's small code model only"
}

TRAP = 0xCC  # the instruction that fills the gaps between functions
PAGE_BYTES = 4096

# By the number of its R_X86_64 kind, a relocation's bytes and whether it counts from its own place.
RELOCATIONS = {
    **dict.fromkeys((10, 11), (4, False)),  # 32, 32S
    **dict.fromkeys((1, 25, 31), (8, False)),  # 64, GOTOFF64, PLTOFF64
    **dict.fromkeys((2, 4, 26), (4, True)),  # PC32, PLT32, GOTPC32
    **dict.fromkeys((9, 41, 42), (4, True)),  # GOTPCREL, GOTPCRELX, REX_GOTPCRELX
    **dict.fromkeys((19, 20, 22, 34), (4, True)),  # TLSGD, TLSLD, GOTTPOFF, GOTPC32_TLSDESC
    **dict.fromkeys((24, 28, 29), (8, True)),  # PC64, GOTPCREL64, GOTPC64
}
# Those that no address of code enters: NONE, sizes, and offsets in the GOT or among thread-locals.
UNMOVED_RELOCATIONS = {0, 3, 16, 17, 18, 21, 23, 27, 32, 33, 35}

# Julia 1.12's offsets: of the thread's state in a task, and of the pools in that state.
JULIA_THREAD_STATE = 168
JULIA_FIRST_POOL, JULIA_POOL_BYTES = 336, 24


def frame_bytes(assembly: str) -> int:
    """The growth of the stack that the prologue of a function of ocamlopt's tells unwinders of."""
    pushed = re.search(r"pushq?\s+%rbp", assembly) is not None
    reserved = re.search(r"subq?\s+\$(\d+), %rsp\n\s*\.cfi_adjust_cfa_offset", assembly)
    return pushed * WORD_BYTES + (int(reserved[1]) if reserved else 0)
