/* What the parts of the runtime share. A collector defines the functions of passlab.h that
 * allocate, write and collect, and `passlab_start_collector`; a rooting strategy defines
 * `passlab_scan_stack` and `passlab_forget_scanned`. */
#ifndef PASSLAB_INTERNAL_H
#define PASSLAB_INTERNAL_H

#include "passlab.h"

#include <stdbool.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define EXIT_USAGE 2
#define HUGE_PAGE_BYTES ((size_t)2 << 20)

/* PASSLAB_GC. Zero or null means that an option was not given. */
extern struct passlab_options {
    uint64_t stress;
    uint64_t heap_bytes;
    const char *stats_file;
} passlab_options;
void passlab_read_options(void);

void passlab_start_collector(void *stack_top);
_Noreturn void passlab_out_of_heap(size_t words);

/* Zeroed address space, which takes memory only where it is touched. Null if there is none. */
void *passlab_reserve(size_t bytes);
/* `wanted`, or less if the process's limits would leave too little for others. */
size_t passlab_affordable(size_t wanted, unsigned share);

/* A growing array of words. */
struct passlab_list {
    uintptr_t *items;
    size_t count, capacity;
};
void passlab_grow_list(struct passlab_list *list);

static inline void passlab_append(struct passlab_list *list, uintptr_t item) {
    if (UNLIKELY(list->count == list->capacity)) passlab_grow_list(list);
    list->items[list->count++] = item;
}

/* Statistics. A counter that a collector does not have is PASSLAB_UNCOUNTED. */
#define PASSLAB_UNCOUNTED UINT64_MAX
void passlab_begin_pause(void);
void passlab_end_pause(void);
void passlab_write_stats(void);

/* Root scanning. A minor collection may skip roots that are unchanged since the last collection,
 * because all that they reach is old. */
void passlab_visit_roots(const value *first, size_t count); /* defined by the collector */
void passlab_scan_roots(enum passlab_collection kind);
void passlab_scan_stack(enum passlab_collection kind); /* roots that are not in passlab's frames */
void passlab_forget_scanned(void);

/* Frames that a callee may write to, which a minor collection scans however old they are. */
struct passlab_exposed {
    struct passlab_list known; /* outermost first */
    struct passlab_list fresh; /* those that the walk in progress has met, innermost first */
};
/* End a walk that stopped at the frame `flagged`, or at null: scan the known frames beyond it. */
void passlab_scan_exposed(struct passlab_exposed *exposed, const void *flagged,
                          void (*scan)(const void *frame));

/* Flags of a frame's shape, beside PASSLAB_FRAME_INDIRECT. */
#define FRAME_SCANNED 2                    /* set by a collection, cleared by a push */
#define FRAME_ESCAPES ((uintptr_t)1 << 30) /* a callee may write to the slots */
#define FRAME_SLOTS(shape) (((shape) & (FRAME_ESCAPES - 1)) >> 2)

#endif
