/* Allocation, and the policy: when to collect, which kind, and when to grow the heap instead.
 *
 * Every decision follows from words allocated and marked, never from the clock, so a run's
 * counters repeat exactly. A full collection waits until the work since the last one is in
 * proportion to the live data, which keeps the total time linear.
 */
#include "marking.h"

#include <string.h>

#define NURSERY_WORDS ((size_t)224 << 10) /* leaves room for some old blocks in one huge page */
#define MAX_NURSERY_WORDS ((size_t)2 << 20)
#define MAX_HOLES (PAGE_WORDS / 2 + 1)
#define PAGES_TO_TRY 8 /* for a medium block, before it gets an empty page */

/* Generated code allocates from the first. The second takes blocks that are not small, and every
 * block under stress, when the first stays empty so that each allocation comes here. */
static struct passlab_hole small_holes[MAX_HOLES], other_holes[MAX_HOLES];
struct passlab_allocator passlab_allocator = {.next = small_holes};
static struct passlab_allocator other_allocator = {.next = other_holes};

static struct passlab_counters counters;
static size_t live_words; /* after the last full collection */
static uint64_t allocated_when_recycled, allocated_when_full;
static size_t skipped_words; /* in holes too small for what came next, before the last collection */

void passlab_start_collector(void *stack_top) {
    (void)stack_top;
    if (!GENERATIONAL && passlab_options.nursery_bytes)
        passlab_fail(EXIT_USAGE, "PASSLAB_GC: this collector has no nursery");
    passlab_reserve_heap();
}

static uint64_t allocated_words(void) {
    return (passlab_allocator.bias + passlab_allocator.cursor + other_allocator.bias +
            other_allocator.cursor) / sizeof(value);
}

/* Allocated since the allocators last gave their pages back. */
static size_t young_words(void) { return allocated_words() - allocated_when_recycled; }

struct passlab_counters passlab_counters(void) {
    counters.allocated_words = allocated_words();
    counters.live_words = passlab_marked_words;
    counters.heap_bytes = counters.peak_heap_bytes = passlab_heap.pages * PAGE_BYTES;
    counters.promoted_words = GENERATIONAL ? passlab_promoted_words : PASSLAB_UNCOUNTED;
    counters.roots_scanned = passlab_roots_scanned;
    return counters;
}

struct passlab_census passlab_census(void) {
    size_t fragmented = passlab_heap.unusable_words + skipped_words;
    return (struct passlab_census){passlab_marked_words * sizeof(value), fragmented * sizeof(value)};
}

/* Collecting */

/* If the stack is to overflow, let it do so before the heap is half changed. */
static void probe_stack(void) { (void)((volatile char *)__builtin_frame_address(0))[-(32 << 10)]; }

static void mark(enum passlab_collection kind) {
    if (kind == PASSLAB_FULL && passlab_options.stress) passlab_note_old_marks();
    passlab_empty_remembered_set(kind == PASSLAB_MINOR);
    if (kind == PASSLAB_FULL) passlab_unmark_heap();
    passlab_trace(kind);
    if (kind == PASSLAB_FULL) {
        counters.full_collections++;
        live_words = passlab_marked_words;
        allocated_when_full = allocated_words();
    } else {
        counters.minor_collections++;
    }
    if (passlab_options.stress) passlab_poison_freed(kind);
}

static void move_to(struct passlab_allocator *allocator, struct passlab_hole hole) {
    allocator->bias += allocator->cursor - hole.start;
    allocator->cursor = hole.start;
    allocator->limit = hole.end;
}

static void give_up_holes(struct passlab_allocator *allocator) {
    static const struct passlab_hole none;
    size_t unused = allocator->limit - allocator->cursor;
    for (const struct passlab_hole *hole = allocator->next; hole->start; hole++)
        unused += hole->end - hole->start;
    passlab_heap.offered_words -= unused / sizeof(value);
    move_to(allocator, none);
    allocator->next = &none;
}

void passlab_collect(enum passlab_collection kind) {
    probe_stack();
    if (!GENERATIONAL) kind = PASSLAB_FULL;
    passlab_begin_pause();
    mark(kind);
    give_up_holes(&passlab_allocator);
    give_up_holes(&other_allocator);
    skipped_words = passlab_heap.offered_words - young_words();
    passlab_heap.offered_words = 0;
    allocated_when_recycled = allocated_words();
    if (kind == PASSLAB_FULL)
        passlab_sort_pages();
    else
        passlab_return_pages();
    passlab_end_pause();
}

/* A collection under stress leaves the allocators where they are, so poison stays in place for
 * long. It is full as often as a constant cost for each collection allows. */
static void stress(void) {
    static uint64_t allocations, minors_in_a_row;
    if (++allocations % passlab_options.stress) return;
    size_t full_cost = live_words + passlab_heap.pages * PAGE_WORDS / 64;
    bool full = !GENERATIONAL || ++minors_in_a_row > 3 + full_cost / 128;
    if (full) minors_in_a_row = 0;
    passlab_begin_pause();
    mark(full ? PASSLAB_FULL : PASSLAB_MINOR);
    passlab_end_pause();
}

/* The policy */

static size_t nursery_words(void) {
    if (passlab_options.nursery_bytes) return passlab_options.nursery_bytes / sizeof(value);
    size_t words = MIN(MAX(NURSERY_WORDS, live_words / 4), MAX_NURSERY_WORDS);
    return MIN(words, passlab_heap.max_pages * PAGE_WORDS / 4);
}

/* Old blocks can die without any being promoted, so enough allocation pays for one too. */
static bool full_collection_would_pay(void) {
    if (!GENERATIONAL) return young_words() > live_words + NURSERY_WORDS;
    return passlab_marked_words > live_words + live_words / 2 + NURSERY_WORDS / 4 ||
           allocated_words() - allocated_when_full > 16 * live_words + 2 * NURSERY_WORDS;
}

/* Dead old blocks break up the nursery. Once stepping round them has cost more than a full
 * collection would, it is time for one. */
static bool holes_cost_too_much(void) {
    size_t full_cost = live_words + 16 * passlab_heap.pages; /* in steps to the next hole */
    return passlab_heap.holes > full_cost && passlab_marked_words > live_words + live_words / 4;
}

/* One survivor is enough to spoil a page for large blocks, so small ones keep to the lower half
 * while it has holes, and take the last quarter only when nothing else is left. */
static struct passlab_budget fixed_budget(size_t words) {
    size_t all = passlab_heap.max_pages, most = all - all / 4;
    bool can_collect = full_collection_would_pay();
    return (struct passlab_budget){
        .free_pages = all / 2,
        .max_pages = can_collect && words <= PAGE_WORDS ? most : all,
        .min_hole_words = can_collect || passlab_heap.pages < most ? MIN_HOLE_WORDS : 2,
    };
}

/* Empty pages are preferred only as far as the live data calls for. Were they preferred up to the
 * size of the heap, small blocks would spoil each one, and every large block would grow it. */
static struct passlab_budget budget(size_t words) {
    if (passlab_options.heap_bytes || passlab_heap.pages == passlab_heap.max_pages)
        return fixed_budget(words);
    size_t wanted = (live_words * 7 / 4 + nursery_words() + NURSERY_WORDS / 8) / PAGE_WORDS;
    size_t target = passlab_pages_paid_for(MAX(wanted, passlab_heap.pages));
    return (struct passlab_budget){
        .free_pages = passlab_pages_paid_for(wanted),
        .max_pages = full_collection_would_pay() ? target : passlab_heap.max_pages,
        .min_hole_words = MAX(MIN_HOLE_WORDS, words / 2 + 1),
    };
}

/* A heap so tight that full collections free almost nothing counts as exhausted. */
static void refuse_to_thrash(size_t words) {
    static uint64_t allocated_before;
    static unsigned futile;
    uint64_t progress = allocated_words() - allocated_before;
    allocated_before += progress;
    futile = progress < passlab_heap.max_pages * PAGE_WORDS / 32 ? futile + 1 : 0;
    if (futile > 3 && passlab_heap.pages == passlab_heap.max_pages) passlab_out_of_heap(words);
}

/* Allocating */

/* A hole that starts where the last one ends continues it. Otherwise the rows of a matrix would lie
 * at the same few offsets in every page, and a column would fall into a few sets of the cache. */
static value bump(struct passlab_allocator *allocator, size_t bytes) {
    while (allocator->cursor + bytes > allocator->limit) {
        if (!allocator->next->start) return 0;
        struct passlab_hole hole = *allocator->next++;
        if (hole.start == allocator->limit) allocator->limit = hole.end;
        else move_to(allocator, hole);
    }
    allocator->cursor += bytes;
    return (value)(allocator->cursor - bytes);
}

/* Zero if that would take a collection. */
static value find_room(size_t words) {
    size_t bytes = words * sizeof(value), pages = (words + PAGE_WORDS - 1) / PAGE_WORDS;
    bool small = bytes <= SMALL_BYTES, inline_allocator = small && !passlab_options.stress;
    struct passlab_allocator *allocator = inline_allocator ? &passlab_allocator : &other_allocator;
    struct passlab_hole *holes = inline_allocator ? small_holes : other_holes;
    for (unsigned tried = 0;; tried++) {
        value block = bump(allocator, bytes);
        if (block) return block;
        if (GENERATIONAL && !tried && young_words() >= nursery_words()) return 0;
        bool wants_empty = !small && (words > PAGE_WORDS / 2 || tried >= PAGES_TO_TRY);
        if (!(wants_empty && passlab_take_empty(holes, pages, budget(words))) &&
            !(pages == 1 && passlab_take_holes(holes, budget(words))))
            return 0;
        allocator->next = holes;
    }
}

/* The slow path of every allocation. `bytes` includes headers. */
static value allocate(size_t bytes) {
    size_t words = bytes / sizeof(value);
    if (!passlab_heap.words) passlab_fail(EXIT_USAGE, "allocation before passlab_run was called");
    probe_stack();
    if (passlab_options.stress) stress();
    value block = find_room(words);
    if (!block && GENERATIONAL && young_words() > nursery_words() / 2) {
        passlab_collect(holes_cost_too_much() ? PASSLAB_FULL : PASSLAB_MINOR);
        block = find_room(words);
    }
    if (!block) {
        refuse_to_thrash(words);
        passlab_collect(PASSLAB_FULL);
        block = find_room(words);
    }
    if (!block) passlab_out_of_heap(words);
    if (passlab_options.stress) passlab_note_allocation(block, words);
    return block;
}

/* Unlike C code, generated code is ready for anything to run at an allocation. */
value passlab_allocate(size_t bytes) {
    if (passlab_pending) passlab_pending();
    return allocate(bytes);
}

value passlab_alloc_raw(size_t words, unsigned tag) {
    if (UNLIKELY(words > Wosize_hd(~(header_t)0))) passlab_out_of_heap(words);
    size_t bytes = (words + 1) * sizeof(value);
    value block = (value)passlab_allocator.cursor;
    if (LIKELY(passlab_allocator.cursor + bytes <= passlab_allocator.limit))
        passlab_allocator.cursor += bytes;
    else
        block = allocate(bytes);
    Hd_val(block) = Make_header(words, tag);
    return block;
}

value passlab_alloc(size_t words, unsigned tag) {
    value block = passlab_alloc_raw(words, tag);
    memset((void *)block, 0, words * sizeof(value));
    return block;
}
