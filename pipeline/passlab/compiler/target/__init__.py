"""What is particular to x86-64 Linux, the one supported platform."""

TRIPLE = "x86_64-unknown-linux-gnu"
CPU = "x86-64"
WORD_BYTES = 8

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
