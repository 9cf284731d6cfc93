/* `rooting: shadow-stack`: walking the chain that LLVM's gc "shadow-stack" keeps.
 *
 * A function's one llvm.gcroot is an array of slots, and its metadata is a frame's shape. Entries
 * are flagged as frames.c flags frames, in the low bit of the map's address, which a push resets.
 */
#include "internal.h"

struct frame_map {
    int32_t roots, described_roots;
    uintptr_t shape;
};

struct stack_entry {
    struct stack_entry *previous;
    uintptr_t map;
    value slots[];
};

#define ENTRY_SCANNED ((uintptr_t)1)

struct stack_entry *llvm_gc_root_chain;
/* What julia.get_pgcstack gives. LLVM insists on its own type for the name above. */
extern struct stack_entry *passlab_shadow_chain __attribute__((alias("llvm_gc_root_chain")));

static uintptr_t shape_of(const struct stack_entry *entry) {
    return ((const struct frame_map *)(entry->map & ~ENTRY_SCANNED))->shape;
}

static void scan_entry(const void *address) {
    const struct stack_entry *entry = address;
    passlab_visit_roots(entry->slots, FRAME_SLOTS(shape_of(entry)));
}

void passlab_scan_stack(enum passlab_collection kind) {
    struct stack_entry *entry = llvm_gc_root_chain;
    for (; entry; entry = entry->previous) {
        scan_entry(entry);
        if (shape_of(entry) & FRAME_ESCAPES)
            passlab_append(&passlab_stack->exposed_entries.fresh, (uintptr_t)entry);
        else if (kind == PASSLAB_MINOR && entry->map & ENTRY_SCANNED)
            break;
        else
            entry->map |= ENTRY_SCANNED;
    }
    passlab_scan_exposed(&passlab_stack->exposed_entries, entry, scan_entry);
}

void passlab_swap_scanned(struct passlab_stack *left, struct passlab_stack *next) {
    left->shadow_chain = llvm_gc_root_chain;
    llvm_gc_root_chain = next->shadow_chain;
}

void passlab_forget_scanned(void) {
    llvm_gc_root_chain = NULL;
    passlab_stack->exposed_entries.known.count = 0;
}
