/* Making fibers, finding the roots in their stacks, and freeing those of dead continuations. */
#include "fibers.h"

#include <sys/mman.h>

#define LARGEST_BYTES ((size_t)1 << 30) /* OCaml's own limit */
#define SMALLEST_BYTES ((size_t)1 << 20)
#define ADDRESS_SPACE ((size_t)1 << 46)
#define GUARD_BYTES ((size_t)64 << 10)
#define GUARDED 16384     /* each guard costs two of the 65,530 mappings that a process may have */
#define USUAL_BYTES 12288 /* of memory for a shallow fiber, with its page tables */

struct fiber ml_first_fiber, *ml_running = &ml_first_fiber;

static struct passlab_list all, unused, have_run, reached;

static void scan(struct fiber *fiber, enum passlab_collection kind) {
    if (!fiber->needs_scan) return;
    fiber->needs_scan = false;
    passlab_visit_roots(fiber->handlers, 3);
    if (fiber->roots.native_frame) passlab_scan_waiting_stack(&fiber->roots, kind);
}

static struct passlab_list *concerned(enum passlab_collection kind) {
    return kind == PASSLAB_MINOR ? &have_run : &all;
}

static void visit_roots(enum passlab_collection kind) {
    const struct passlab_list *fibers = concerned(kind);
    for (size_t i = 0; i < fibers->count; i++) {
        struct fiber *fiber = (struct fiber *)fibers->items[i];
        fiber->needs_scan = !fiber->is_free;
        if (fiber->needs_scan && passlab_is_marked(fiber->continuation)) scan(fiber, kind);
    }
}

static bool follow(enum passlab_collection kind) {
    bool any = reached.count > 0;
    while (reached.count) {
        struct fiber *fiber = Fiber_val(Field(reached.items[--reached.count], INNERMOST));
        for (; fiber; fiber = fiber->parent) scan(fiber, kind);
    }
    return any;
}

static void forget_dead(enum passlab_collection kind) {
    const struct passlab_list *fibers = concerned(kind);
    for (size_t i = 0; i < fibers->count; i++) {
        struct fiber *fiber = (struct fiber *)fibers->items[i];
        if (fiber->needs_scan) ml_free_fiber(fiber);
        fiber->needs_scan = fiber->has_run = false;
    }
    have_run.count = 0;
    ml_touch_fiber(ml_running);
}

void ml_touch_fiber(struct fiber *fiber) {
    if (!fiber->has_run) passlab_append(&have_run, (uintptr_t)fiber);
    fiber->has_run = true;
}

void ml_free_fiber(struct fiber *fiber) {
    fiber->is_free = true;
    passlab_append(&unused, (uintptr_t)fiber);
    ml_count_outside(-USUAL_BYTES);
}

/* Stacks get smaller as address space runs out: the millionth has the smallest size. */
static struct fiber *map_fiber(void) {
    static size_t taken;
    size_t space = passlab_affordable(ADDRESS_SPACE, 4), share = (space - MIN(space, taken)) >> 16;
    size_t bytes = MIN(MAX(share, SMALLEST_BYTES), LARGEST_BYTES) & -GUARD_BYTES;
    char *start = passlab_reserve(bytes);
    if (!start) passlab_fail(PASSLAB_EXIT_OUT_OF_HEAP, "no memory for another continuation");
    taken += bytes;
    madvise(start, bytes, MADV_NOHUGEPAGE);
    if (all.count < GUARDED) mprotect(start, GUARD_BYTES, PROT_NONE);
    /* At one offset in their pages, the tops of all stacks would compete for a few cache sets. */
    struct fiber *fiber = (struct fiber *)(start + bytes - 512 - all.count % 24 * 64);
    fiber->limit = start + GUARD_BYTES + STACK_SLACK_BYTES;
    passlab_append(&all, (uintptr_t)fiber);
    return fiber;
}

static void start_keeping(void) {
    static struct passlab_keeper keeper = {visit_roots, follow, NULL, forget_dead, NULL};
    passlab_add_keeper(&keeper);
    passlab_watched = &reached;
    ml_first_fiber.roots = *passlab_stack;
    ml_first_fiber.limit = passlab_stack_limit;
    passlab_stack = &ml_first_fiber.roots;
    passlab_append(&all, (uintptr_t)&ml_first_fiber);
    ml_touch_fiber(&ml_first_fiber);
}

struct fiber *ml_new_fiber(void) {
    if (!all.count) start_keeping();
    if (!unused.count) ml_make_room_outside(USUAL_BYTES);
    struct fiber *fiber = unused.count ? (struct fiber *)unused.items[--unused.count] : map_fiber();
    struct passlab_stack *roots = &fiber->roots;
    roots->native_frame = roots->shadow_chain = roots->top_frame = NULL;
    roots->exposed_frames.known.count = roots->exposed_entries.known.count = 0;
    roots->barriers.count = 0;
    fiber->is_free = false;
    fiber->parent = NULL;
    fiber->continuation = 0;
    ml_touch_fiber(fiber);
    ml_count_outside(USUAL_BYTES);
    return fiber;
}
