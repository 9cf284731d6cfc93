/* The roots of every strategy: globals, and the chain of frames.
 *
 * A collection flags each frame that it scans, and a push clears the flag. The innermost flagged
 * frame has been on the chain since then, so no older function has run: a minor collection stops
 * there. Only frames that a callee can write to may have changed, and those are kept in a list.
 */
#include "internal.h"

extern value __start_passlab_roots[] __attribute__((weak));
extern value __stop_passlab_roots[] __attribute__((weak));

static struct passlab_list added_roots;

void passlab_add_root(value *root) { passlab_append(&added_roots, (uintptr_t)root); }

static void scan_frame(const void *address) {
    const struct passlab_frame *frame = address;
    const value *slots = (const value *)(frame + 1);
    size_t count = FRAME_SLOTS(frame->shape);
    if (frame->shape & PASSLAB_FRAME_INDIRECT)
        for (size_t i = 0; i < count; i++) passlab_visit_roots((const value *)slots[i], 1);
    else
        passlab_visit_roots(slots, count);
}

void passlab_scan_exposed(struct passlab_exposed *exposed, const void *flagged,
                          void (*scan)(const void *frame)) {
    struct passlab_list *known = &exposed->known, *fresh = &exposed->fresh;
    size_t kept = 0;
    while (flagged && kept < known->count && known->items[kept] > (uintptr_t)flagged)
        scan((const void *)known->items[kept++]);
    known->count = kept;
    while (fresh->count) passlab_append(known, fresh->items[--fresh->count]);
}

static void scan_frames(enum passlab_collection kind) {
    struct passlab_frame *frame = passlab_top_frame;
    for (; frame; frame = frame->previous) {
        scan_frame(frame);
        if (frame->shape & (PASSLAB_FRAME_INDIRECT | FRAME_ESCAPES))
            passlab_append(&passlab_stack->exposed_frames.fresh, (uintptr_t)frame);
        else if (kind == PASSLAB_MINOR && frame->shape & FRAME_SCANNED)
            break;
        else
            frame->shape |= FRAME_SCANNED;
    }
    passlab_scan_exposed(&passlab_stack->exposed_frames, frame, scan_frame);
}

static void scan_roots(enum passlab_collection kind) {
    passlab_visit_roots(&passlab_exception, 1);
    passlab_visit_roots(__start_passlab_roots,
                        (size_t)(__stop_passlab_roots - __start_passlab_roots));
    for (size_t i = 0; i < added_roots.count; i++)
        passlab_visit_roots((const value *)added_roots.items[i], 1);
    scan_frames(kind);
    passlab_scan_stack(kind);
    EACH_KEEPER(keeper, visit_roots) keeper->visit_roots(kind);
}

static void follow_keepers(enum passlab_collection kind) {
    for (bool more = true; more;) {
        passlab_finish_marking();
        more = false;
        EACH_KEEPER(keeper, follow) more |= keeper->follow(kind);
    }
}

void passlab_trace(enum passlab_collection kind) {
    scan_roots(kind);
    follow_keepers(kind);
    EACH_KEEPER(keeper, rescue) {
        keeper->rescue(kind);
        follow_keepers(kind);
    }
    EACH_KEEPER(keeper, forget_dead) keeper->forget_dead(kind);
}

void passlab_enter_stack(struct passlab_stack *next) {
    passlab_swap_scanned(passlab_stack, next);
    passlab_stack->top_frame = passlab_top_frame;
    passlab_top_frame = next->top_frame;
    passlab_stack = next;
}

void passlab_scan_waiting_stack(struct passlab_stack *stack, enum passlab_collection kind) {
    struct passlab_stack *running = passlab_stack;
    passlab_enter_stack(stack);
    scan_frames(kind);
    passlab_scan_stack(kind);
    passlab_enter_stack(running);
}

void passlab_forget_stack(void) {
    passlab_top_frame = NULL;
    passlab_stack->foreign = NULL;
    passlab_stack->exposed_frames.known.count = 0;
    passlab_forget_scanned();
}
