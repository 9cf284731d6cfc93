/* A native frame as its frame pointer shows it, and the registers that stack maps count from. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct native_frame {
    struct native_frame *caller;
    uintptr_t return_address;
};

enum { DWARF_RBP = 6, DWARF_RSP = 7 };

/* What a register held when it called `callee`, if it points into the stack; NULL for any other. */
static inline const void *stack_register(unsigned dwarf_number, const struct native_frame *callee) {
    if (dwarf_number == DWARF_RBP) return callee->caller;
    return dwarf_number == DWARF_RSP ? callee + 1 : NULL;
}
