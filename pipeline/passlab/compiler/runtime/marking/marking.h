/* The precise, non-moving collector: generational by sticky marks, or full if GENERATIONAL is 0.
 *
 * A marked block has two records. Its header's colour tells the marker and the barriers that it is
 * old, and one bit for each of its words tells the allocator to go round it. Nothing is swept: a
 * run of clear bits is a hole, and allocation bumps a cursor through one hole after another.
 *
 * Colour 0 is young. Colours 1 and 2 take turns to mean old, so that changing turns unmarks the
 * heap. Colour 3 always counts as marked: static blocks have it, and remembered ones borrow it.
 */
#ifndef PASSLAB_MARKING_H
#define PASSLAB_MARKING_H

#define SMALL_BYTES 512 /* a larger request does not make the inline allocator skip holes */

#ifndef __ASSEMBLER__
#include "internal.h"

/* The heap is an array of pages, which are handed to allocators whole. */
#define PAGE_WORDS 4096
#define MIN_HOLE_WORDS 8 /* that is worth allocating in, when the heap is free to grow */
#define PAGE_BYTES (PAGE_WORDS * sizeof(value))

extern struct passlab_heap {
    value *words;
    uint64_t *marks;      /* a bit for each word */
    uint64_t *remembered; /* a bit for each word: the field is in the remembered set */
    size_t pages, max_pages;
    size_t holes;          /* handed out since the last full collection */
    size_t offered_words;  /* in those handed out since the last collection */
    size_t unusable_words; /* free, in pages whose mean hole is under MIN_HOLE_WORDS */
} passlab_heap;

static inline bool passlab_in_heap(const value *word) {
    return (uintptr_t)word - (uintptr_t)passlab_heap.words < passlab_heap.pages * PAGE_BYTES;
}

/* Addresses here are those of a first field: one word past the header that they stand for. */
struct passlab_hole {
    uintptr_t start, end;
};

/* Generated code and slow_paths.S know the order of these fields. */
struct passlab_allocator {
    uintptr_t cursor, limit;
    const struct passlab_hole *next; /* ends at a hole that starts at zero */
    uintptr_t bias;                  /* bias + cursor is the number of bytes allocated */
};

/* How far the heap may go to find a page. */
struct passlab_budget {
    size_t free_pages; /* an empty page below this one is better than small holes */
    size_t max_pages;
    size_t min_hole_words; /* pages whose mean hole is smaller are left alone */
};

/* pages.c */
void passlab_reserve_heap(void);
/* `pages`, and the rest of the huge page that the last of them makes resident. */
size_t passlab_pages_paid_for(size_t pages);
bool passlab_take_holes(struct passlab_hole *holes, struct passlab_budget budget);
bool passlab_take_empty(struct passlab_hole *hole, size_t pages, struct passlab_budget budget);
void passlab_return_pages(void); /* those taken, after a minor collection */
void passlab_sort_pages(void);   /* all, after a full one */

/* mark.c */
extern header_t passlab_old_colour;
extern uint64_t passlab_marked_words, passlab_promoted_words, passlab_roots_scanned;
void passlab_mark_fields(const value *first, size_t count);
void passlab_mark_children(value block);
void passlab_unmark_heap(void);

/* barrier.c */
void passlab_empty_remembered_set(bool mark);

/* stress.c. Poison is even, young, too large for a header and not a valid address. */
#define POISON ((value)0xDEADDEADDEADDCDC)
void passlab_note_allocation(value block, size_t words);
void passlab_note_old_marks(void);
void passlab_poison_freed(enum passlab_collection kind);

/* collect.c */
extern struct passlab_allocator passlab_allocator;

#endif
#endif
