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
static struct passlab_list exposed_frames; /* outermost first */

void passlab_add_root(value *root) { passlab_append(&added_roots, (uintptr_t)root); }

static void scan_frame(const struct passlab_frame *frame) {
    const value *slots = (const value *)(frame + 1);
    size_t count = FRAME_SLOTS(frame->shape);
    if (frame->shape & PASSLAB_FRAME_INDIRECT)
        for (size_t i = 0; i < count; i++) passlab_visit_roots((const value *)slots[i], 1);
    else
        passlab_visit_roots(slots, count);
}

/* Scans the listed frames that are older than `flagged`, and replaces the others by `fresh`. */
static void update_exposed(const struct passlab_frame *flagged, struct passlab_list *fresh) {
    size_t kept = 0;
    while (flagged && kept < exposed_frames.count && exposed_frames.items[kept] > (uintptr_t)flagged)
        scan_frame((const struct passlab_frame *)exposed_frames.items[kept++]);
    exposed_frames.count = kept;
    while (fresh->count) passlab_append(&exposed_frames, fresh->items[--fresh->count]);
}

static void scan_frames(enum passlab_collection kind) {
    static struct passlab_list fresh;
    struct passlab_frame *frame = passlab_top_frame;
    for (; frame; frame = frame->previous) {
        scan_frame(frame);
        if (frame->shape & (PASSLAB_FRAME_INDIRECT | FRAME_ESCAPES))
            passlab_append(&fresh, (uintptr_t)frame);
        else if (kind == PASSLAB_MINOR && frame->shape & FRAME_SCANNED)
            break;
        else
            frame->shape |= FRAME_SCANNED;
    }
    update_exposed(frame, &fresh);
}

void passlab_scan_roots(enum passlab_collection kind) {
    passlab_visit_roots(&passlab_exception, 1);
    passlab_visit_roots(__start_passlab_roots,
                        (size_t)(__stop_passlab_roots - __start_passlab_roots));
    for (size_t i = 0; i < added_roots.count; i++)
        passlab_visit_roots((const value *)added_roots.items[i], 1);
    scan_frames(kind);
    passlab_scan_stack(kind);
}
