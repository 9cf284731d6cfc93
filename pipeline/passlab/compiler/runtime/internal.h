/* What the parts of the runtime share. A rooting strategy defines `passlab_scan_stack`,
 * `passlab_swap_scanned` and `passlab_forget_scanned`. */
#ifndef PASSLAB_INTERNAL_H
#define PASSLAB_INTERNAL_H

#include "passlab_collector.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define EXIT_USAGE 2
#define HUGE_PAGE_BYTES ((size_t)2 << 20)

void passlab_read_options(void);
void passlab_start_stats(void);

/* Root scanning. A minor collection may skip roots that are unchanged since the last collection,
 * because all that they reach is old. */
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

/* If set, generated code calls it at an allocation soon, and it may run any code. */
extern void (*passlab_pending)(void);

/* Flags of a frame's shape, beside PASSLAB_FRAME_INDIRECT. */
#define FRAME_SCANNED 2                    /* set by a collection, cleared by a push */
#define FRAME_ESCAPES ((uintptr_t)1 << 30) /* a callee may write to the slots */
#define FRAME_SLOTS(shape) (((shape) & (FRAME_ESCAPES - 1)) >> 2)

#endif
