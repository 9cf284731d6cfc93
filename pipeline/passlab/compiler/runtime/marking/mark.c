/* The marker. It keeps its own stack, and stops at old blocks, so a minor collection costs in
 * proportion to what survives it. */
#include "marking.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A larger block is scanned a slice at a time, so that the stack need not hold all its fields. */
#define SLICE_WORDS 63
#define FETCHES 16 /* blocks on their way from memory while others are marked */
#define FEW_FETCHES 4
#define BATCH 256  /* roots that are gathered before marking from them */

header_t passlab_old_colour = 0x100;
uint64_t passlab_marked_words, passlab_promoted_words, passlab_roots_scanned;

/* Values to visit. An odd entry is the address of the next slice; its block's end is below it. */
static struct passlab_list pending;

static inline bool is_pointer(value v) { return Is_block(v) && v; }

static inline void set_few_marks(uint64_t *marks, size_t first, size_t count) {
    uint64_t bits = ((uint64_t)1 << count) - 1;
    marks[first / 64] |= bits << first % 64;
    marks[first / 64 + 1] |= bits >> 1 >> (63 - first % 64);
}

static __attribute__((noinline)) void set_many_marks(size_t first, size_t count) {
    if (first + count > passlab_heap.pages * PAGE_WORDS) {
        fputs("passlab: the collector reached a freed block: a root or a barrier is missing\n",
              stderr);
        abort();
    }
    for (; count > SLICE_WORDS; first += SLICE_WORDS, count -= SLICE_WORDS)
        set_few_marks(passlab_heap.marks, first, SLICE_WORDS);
    set_few_marks(passlab_heap.marks, first, count);
}

/* Takes at most SLICE_WORDS + 2 entries. The last field is visited last, so that a list needs no
 * more stack than one of its elements. */
static inline uintptr_t *push_fields(uintptr_t *top, const value *first, const value *end) {
    if (UNLIKELY(end - first > SLICE_WORDS)) {
        *top++ = (uintptr_t)end;
        end = first + SLICE_WORDS;
        *top++ = (uintptr_t)end | 1;
    }
    while (end > first) {
        value field = *--end;
        *top = (uintptr_t)field;
        top += is_pointer(field);
    }
    return top;
}

static inline bool has_room(void) { return pending.count + SLICE_WORDS + 2 < pending.capacity; }

/* On a list there is only one block to fetch at a time, but lists mostly lie in the order in which
 * they were made. So fetch what lies further on in the direction of the last step. */
static inline void fetch_along(value last, value next) {
    const value *ahead = &Field(next, next > last ? 256 : -256);
    __builtin_prefetch(ahead, 1);
    __builtin_prefetch(ahead + 8, 1);
}

/* Marks until the stack is empty or needs more room. */
static void mark_pending(void) {
    const header_t old = passlab_old_colour;
    const value *const heap = passlab_heap.words;
    uint64_t *const marks = passlab_heap.marks;
    uintptr_t *const bottom = pending.items, *top = bottom + pending.count;
    uintptr_t *const full = bottom + pending.capacity - SLICE_WORDS - 2;
    size_t marked = 0, promoted = 0, oldest = 0, newest = 0;
    value fetching[FETCHES] = {0};

    while (LIKELY(top < full)) {
        if (top > bottom) {
            value entry = (value)*--top;
            if (UNLIKELY(Is_long(entry))) {
                top = push_fields(top - 1, (const value *)(entry - 1), (const value *)top[-1]);
                continue;
            }
            __builtin_prefetch(&Hd_val(entry), 1);
            __builtin_prefetch(&Field(entry, 2));
            if (top == bottom && newest - oldest < FEW_FETCHES)
                fetch_along(fetching[(newest - 1) % FETCHES], entry);
            fetching[newest++ % FETCHES] = entry;
            if (newest - oldest < FETCHES) continue;
        } else if (oldest == newest) {
            break;
        }
        value block = fetching[oldest++ % FETCHES];
        header_t header = Hd_val(block);
        if (UNLIKELY(Tag_hd(header) == Infix_tag)) {
            block -= (value)Infix_offset_val(block);
            header = Hd_val(block);
        }
        if (header & old) continue;

        size_t words = Wosize_hd(header), index = (size_t)((const value *)block - 1 - heap);
        Hd_val(block) = (header & ~(header_t)PASSLAB_COLOUR) | old;
        if (LIKELY(words < SLICE_WORDS))
            set_few_marks(marks, index, words + 1);
        else
            set_many_marks(index, words + 1);
        marked += words + 1;
        promoted += header & PASSLAB_COLOUR ? 0 : words + 1;
        const value *first = &Field(block, passlab_first_value(block, header));
        top = push_fields(top, first, &Field(block, words));
    }
    pending.count = (size_t)(top - bottom);
    while (oldest < newest) passlab_append(&pending, (uintptr_t)fetching[oldest++ % FETCHES]);
    passlab_marked_words += marked;
    passlab_promoted_words += promoted;
}

void passlab_finish_marking(void) {
    while (pending.count) {
        if (!has_room()) passlab_grow_list(&pending);
        mark_pending();
    }
}

void passlab_mark_fields(const value *first, size_t count) {
    if (UNLIKELY(!has_room())) passlab_grow_list(&pending);
    uintptr_t *top = push_fields(pending.items + pending.count, first, first + count);
    pending.count = (size_t)(top - pending.items);
    if (pending.count > BATCH) passlab_finish_marking();
}

void passlab_mark_children(value block) {
    size_t first = passlab_first_value(block, Hd_val(block)), words = Wosize_val(block);
    if (first < words) passlab_mark_fields(&Field(block, first), words - first);
}

/* LLVM folds the address of a static block's field into a constant, which no rooting strategy can
 * tell from a block. There is no header in front of it, so roots outside the heap are passed over. */
void passlab_visit_roots(const value *first, size_t count) {
    const uintptr_t heap = (uintptr_t)(passlab_heap.words + 1); /* past the first header */
    const size_t bytes = passlab_heap.pages * PAGE_WORDS * sizeof(value);
    passlab_roots_scanned += count;
    for (const value *root = first + count; root > first;) {
        value block = *--root;
        if (Is_block(block) && (uintptr_t)block - heap < bytes)
            passlab_append(&pending, (uintptr_t)block);
        if (pending.count > BATCH) passlab_finish_marking();
    }
}

bool passlab_is_marked(value v) {
    if (!is_pointer(v) || !passlab_in_heap((const value *)v - 1)) return true;
    if (Tag_val(v) == Infix_tag) v -= (value)Infix_offset_val(v);
    return Hd_val(v) & passlab_old_colour;
}

void passlab_unmark_heap(void) {
    memset(passlab_heap.marks, 0, passlab_heap.pages * PAGE_WORDS / 8);
    passlab_old_colour ^= PASSLAB_COLOUR;
    passlab_marked_words = 0;
}
