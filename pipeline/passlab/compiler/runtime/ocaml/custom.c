/* Custom blocks that hold something outside the heap: finalising them, and collecting on their
 * account. Like every decision to collect, this one follows from counts and not from the clock. */
#include "values.h"

enum { SLACK_BYTES = 8 << 20 };

/* Pairs of a block and its bytes. The first `old` words are those that a collection has seen. */
static struct passlab_list blocks;
static size_t old;
/* Bytes held now, and the least since the last minor and full collection on their account. */
static size_t held, since_minor, since_full;

void ml_count_outside(intptr_t bytes) {
    held += bytes;
    since_minor = MIN(since_minor, held);
    since_full = MIN(since_full, held);
}

void ml_make_room_outside(size_t bytes) {
    if (held == since_minor || held + bytes < since_minor + SLACK_BYTES) return;
    passlab_collect(PASSLAB_MINOR);
    if (held > 2 * since_full + passlab_counters().heap_bytes / 2 + SLACK_BYTES) {
        passlab_collect(PASSLAB_FULL);
        since_full = held;
    }
    since_minor = held;
}

static void finalize_dead(enum passlab_collection kind) {
    size_t kept = kind == PASSLAB_MINOR ? old : 0;
    for (size_t i = kept; i < blocks.count; i += 2) {
        value block = (value)blocks.items[i];
        if (passlab_is_marked(block)) {
            blocks.items[kept++] = block;
            blocks.items[kept++] = blocks.items[i + 1];
        } else {
            ml_count_outside(-(intptr_t)blocks.items[i + 1]);
            if (Custom_ops_val(block)->finalize) Custom_ops_val(block)->finalize(block);
        }
    }
    old = blocks.count = kept;
}

void ml_finalize_custom(value block, size_t outside) {
    static struct passlab_keeper keeper = {.forget_dead = finalize_dead};
    passlab_add_keeper(&keeper);
    passlab_append(&blocks, block);
    passlab_append(&blocks, outside);
    ml_count_outside(outside);
}
