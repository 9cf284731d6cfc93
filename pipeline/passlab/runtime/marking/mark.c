/* The marker. It keeps its own stack, and stops at old blocks, so a minor collection costs in
 * proportion to what survives it. */
#include "marking.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A larger block is scanned a slice at a time, so that the stack need not hold all its fields. */
#define SLICE_WORDS 63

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

static __attribute__((noinline)) uintptr_t *with_more_room(uintptr_t *top) {
    size_t depth = pending.items ? (size_t)(top - pending.items) : 0;
    passlab_grow_list(&pending);
    return pending.items + depth;
}

/* The index of a block's first field that holds a value. */
static inline size_t first_value(value block, header_t header) {
    if (LIKELY(Tag_hd(header) < Closure_tag)) return 0;
    if (Tag_hd(header) >= No_scan_tag) return Wosize_hd(header);
    return Tag_hd(header) == Closure_tag ? Start_env_closinfo(Field(block, 1)) : 0;
}

void passlab_mark_fields(const value *first, size_t count) {
    if (UNLIKELY(!pending.items)) with_more_room(NULL);
    const header_t old = passlab_old_colour;
    const value *const heap = passlab_heap.words, *end = first + count;
    uint64_t *const marks = passlab_heap.marks;
    uintptr_t *top = pending.items, *full = top + pending.capacity - SLICE_WORDS - 2;
    size_t marked = 0, promoted = 0;

    for (;;) {
        if (UNLIKELY(top > full)) {
            top = with_more_room(top);
            full = pending.items + pending.capacity - SLICE_WORDS - 2;
        }
        if (UNLIKELY(end - first > SLICE_WORDS)) {
            *top++ = (uintptr_t)end;
            end = first + SLICE_WORDS;
            *top++ = (uintptr_t)end | 1;
        }
        /* The last field is visited last, so that a list takes no more stack than one element. */
        while (end > first) {
            value field = *--end;
            *top = (uintptr_t)field;
            top += is_pointer(field);
        }

        value block;
        header_t header = 0;
        do {
            if (top == pending.items) {
                passlab_marked_words += marked;
                passlab_promoted_words += promoted;
                return;
            }
            block = (value) * --top;
            if (UNLIKELY(Is_long(block))) break;
            header = Hd_val(block);
            if (UNLIKELY(Tag_hd(header) == Infix_tag)) {
                block -= (value)Infix_offset_val(block);
                header = Hd_val(block);
            }
        } while (header & old);

        if (UNLIKELY(Is_long(block))) {
            first = (const value *)(block - 1);
            end = (const value *)*--top;
            continue;
        }
        size_t words = Wosize_hd(header), index = (size_t)((const value *)block - 1 - heap);
        Hd_val(block) = (header & ~(header_t)PASSLAB_COLOUR) | old;
        if (LIKELY(words < SLICE_WORDS))
            set_few_marks(marks, index, words + 1);
        else
            set_many_marks(index, words + 1);
        marked += words + 1;
        promoted += header & PASSLAB_COLOUR ? 0 : words + 1;
        first = &Field(block, first_value(block, header));
        end = &Field(block, words);
    }
}

void passlab_mark_children(value block) {
    size_t first = first_value(block, Hd_val(block)), words = Wosize_val(block);
    if (first < words) passlab_mark_fields(&Field(block, first), words - first);
}

void passlab_visit_roots(const value *first, size_t count) {
    passlab_roots_scanned += count;
    for (const value *root = first; root < first + count; root++)
        if (is_pointer(*root) && !(Hd_val(*root) & passlab_old_colour))
            passlab_mark_fields(root, 1);
}

void passlab_unmark_heap(void) {
    memset(passlab_heap.marks, 0, passlab_heap.pages * PAGE_WORDS / 8);
    passlab_old_colour ^= PASSLAB_COLOUR;
    passlab_marked_words = 0;
}
