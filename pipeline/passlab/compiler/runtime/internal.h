/* What the parts of the runtime share. A collector defines the functions of passlab.h that
 * allocate, write and collect, `passlab_start_collector`, and what keepers need; a rooting strategy
 * defines `passlab_scan_stack`, `passlab_swap_scanned` and `passlab_forget_scanned`. */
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
void passlab_finish_marking(void); /* a precise one's: visiting may leave work for this */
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

/* A call of C code that may keep no frame pointers. `frame` is the native frame that made the
 * call, and `callback` the one through which that code is calling back, if it is. */
struct passlab_foreign {
    struct passlab_foreign *previous;
    void *frame, *callback;
};

/* One of the program's native stacks. All zeros is a stack with no frames. */
extern struct passlab_stack {
    struct passlab_foreign *foreign; /* the innermost; enter_stub.S knows that it comes first */
    struct passlab_exposed exposed_frames, exposed_entries;
    /* These are kept here only while another stack runs. */
    void *native_frame, *shadow_chain;
    struct passlab_frame *top_frame;
    struct passlab_list barriers;
} *passlab_stack;
/* Code that checks for overflow raises once the stack is below this. */
extern char *passlab_stack_limit;
#define STACK_SLACK_BYTES ((size_t)256 << 10) /* below the limit, for C code and the collector */

/* Make the roots of `next` those that new frames are added to. */
void passlab_enter_stack(struct passlab_stack *next);
void passlab_swap_scanned(struct passlab_stack *left, struct passlab_stack *next);
void passlab_scan_waiting_stack(struct passlab_stack *stack, enum passlab_collection kind);

/* A keeper holds blocks from outside the heap, and takes part in each collection. The steps come
 * in this order, and any may be null. A conservative collector calls only the first and the last.
 * None may allocate in the heap. */
struct passlab_keeper {
    void (*visit_roots)(enum passlab_collection kind);
    /* Visit what lives because something is now marked. Repeated while any keeper says it did. */
    bool (*follow)(enum passlab_collection kind);
    /* Visit dead blocks that must stay a while. `follow` then runs again. */
    void (*rescue)(enum passlab_collection kind);
    void (*forget_dead)(enum passlab_collection kind);
    struct passlab_keeper *next;
};
extern struct passlab_keeper *passlab_keepers;
void passlab_add_keeper(struct passlab_keeper *keeper); /* unless it is one already */
#define EACH_KEEPER(keeper, step)                                                     \
    for (struct passlab_keeper *keeper = passlab_keepers; keeper; keeper = keeper->next) \
        if (keeper->step)

bool passlab_is_marked(value v); /* for keepers; whatever is not in the heap counts as marked */
/* A barrier for a store whose block is not known. The field need not be in the heap. */
void passlab_wrote_field(value *field);

/* If this is set, the marker lists here each block with WATCHED_TAG that it marks. */
extern struct passlab_list *passlab_watched;
#define WATCHED_TAG 245

/* If set, generated code calls it at an allocation soon, and it may run any code. */
extern void (*passlab_pending)(void);

/* Flags of a frame's shape, beside PASSLAB_FRAME_INDIRECT. */
#define FRAME_SCANNED 2                    /* set by a collection, cleared by a push */
#define FRAME_ESCAPES ((uintptr_t)1 << 30) /* a callee may write to the slots */
#define FRAME_SLOTS(shape) (((shape) & (FRAME_ESCAPES - 1)) >> 2)

#endif
