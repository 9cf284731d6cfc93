/* The heap's pages, sorted by how fast they are to allocate in.
 *
 * Each page is empty, taken by an allocator, or on the list for its mean hole size. A minor
 * collection marks only in taken pages, so only those are sorted again after it.
 */
#include "marking.h"

#include <sys/mman.h>
#include <unistd.h>

#define MARKS_PER_PAGE (PAGE_WORDS / 64)
#define SMALL_HEAP_BYTES ((size_t)256 << 10) /* a program that stays below needs no huge page */

/* Rank r holds pages whose mean hole has 2^r words or more. The top rank is as good as empty. */
#define TOP_RANK 8

struct passlab_heap passlab_heap;

static uint64_t *in_use;   /* a bit for each page that is not empty */
static size_t first_empty; /* no page before it is empty */
static struct passlab_list ranks[TOP_RANK + 1]; /* each page's first word, plus its free words */
static struct passlab_list taken;

static bool reserve(size_t pages) {
    size_t bytes = pages * PAGE_BYTES, bitmap_bytes = bytes / 64 + sizeof(uint64_t);
    char *start = passlab_reserve(bytes + 2 * HUGE_PAGE_BYTES + 3 * bitmap_bytes);
    if (!start) return false;
    uintptr_t huge = ((uintptr_t)start + SMALL_HEAP_BYTES + HUGE_PAGE_BYTES) & -HUGE_PAGE_BYTES;
    madvise((void *)huge, bytes - MIN(bytes, SMALL_HEAP_BYTES), MADV_HUGEPAGE);
    passlab_heap.words = (value *)(huge - SMALL_HEAP_BYTES);
    passlab_heap.marks = (uint64_t *)(passlab_heap.words + pages * PAGE_WORDS);
    passlab_heap.remembered = passlab_heap.marks + bitmap_bytes / sizeof(uint64_t);
    in_use = passlab_heap.remembered + bitmap_bytes / sizeof(uint64_t);
    passlab_heap.max_pages = pages;
    return true;
}

size_t passlab_pages_paid_for(size_t pages) {
    size_t small = SMALL_HEAP_BYTES / PAGE_BYTES, huge = HUGE_PAGE_BYTES / PAGE_BYTES;
    return small + (pages + huge - small - 1) / huge * huge;
}

void passlab_reserve_heap(void) {
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t bytes = passlab_affordable(memory, 2);
    if (passlab_options.heap_bytes) bytes = MIN(bytes, passlab_options.heap_bytes);
    for (size_t pages = bytes / PAGE_BYTES; !reserve(pages); pages /= 2)
        if (!pages) passlab_out_of_heap(PAGE_WORDS);
}

static uintptr_t address_in(size_t page, size_t word) {
    return (uintptr_t)(passlab_heap.words + page * PAGE_WORDS + word + 1);
}

/* The first page from `page` on whose use is `wanted`, or `end`. */
static size_t next_page(size_t page, size_t end, bool wanted) {
    while (page < end) {
        uint64_t bits = (wanted ? in_use[page / 64] : ~in_use[page / 64]) >> page % 64;
        if (bits) return MIN(page + (size_t)__builtin_ctzll(bits), end);
        page = (page | 63) + 1;
    }
    return end;
}

/* The first run of `count` empty pages. It may reach past the heap's present end. */
static size_t find_empty(size_t count) {
    size_t end = passlab_heap.pages;
    size_t start = first_empty = next_page(first_empty, end, false);
    for (;;) {
        size_t stop = MIN(start + count, end), used = next_page(start, stop, true);
        if (used == stop) return start;
        start = next_page(used, end, false);
    }
}

static bool take_run(struct passlab_hole *hole, size_t count, size_t max_pages) {
    size_t start = find_empty(count), end = start + count;
    if (end > MIN(max_pages, passlab_heap.max_pages)) return false;
    passlab_heap.pages = MAX(passlab_heap.pages, end);
    for (size_t page = start; page < end; page++) {
        in_use[page / 64] |= (uint64_t)1 << page % 64;
        passlab_append(&taken, page);
    }
    hole[0] = (struct passlab_hole){address_in(start, 0), address_in(end, 0)};
    hole[1].start = 0;
    passlab_heap.offered_words += count * PAGE_WORDS;
    return true;
}

bool passlab_take_empty(struct passlab_hole *hole, size_t pages, struct passlab_budget budget) {
    return take_run(hole, pages, budget.max_pages);
}

/* Holes start and end in turn, wherever a mark bit differs from the one before it. */
static void list_holes(struct passlab_hole *holes, size_t page) {
    const uint64_t *marks = passlab_heap.marks + page * MARKS_PER_PAGE;
    uintptr_t *edge = &holes->start;
    uint64_t before = 1;
    for (size_t i = 0; i < MARKS_PER_PAGE; i++) {
        uintptr_t base = address_in(page, i * 64);
        for (uint64_t edges = marks[i] ^ (marks[i] << 1 | before); edges; edges &= edges - 1)
            *edge++ = base + sizeof(value) * (size_t)__builtin_ctzll(edges);
        before = marks[i] >> 63;
    }
    if (!before) *edge++ = address_in(page, PAGE_WORDS);
    *edge = 0;
    passlab_heap.holes += (size_t)(edge - &holes->start) / 2;
}

static bool take_ranked(struct passlab_hole *holes, unsigned rank) {
    if (!ranks[rank].count) return false;
    size_t entry = ranks[rank].items[--ranks[rank].count];
    size_t page = entry / PAGE_WORDS, free_words = entry % PAGE_WORDS;
    passlab_heap.offered_words += free_words;
    if ((size_t)1 << rank < MIN_HOLE_WORDS) passlab_heap.unusable_words -= free_words;
    passlab_append(&taken, page);
    list_holes(holes, page);
    return true;
}

bool passlab_take_holes(struct passlab_hole *holes, struct passlab_budget budget) {
    if (take_ranked(holes, TOP_RANK) || take_run(holes, 1, budget.free_pages)) return true;
    for (unsigned rank = TOP_RANK - 1; (size_t)1 << rank >= budget.min_hole_words; rank--)
        if (take_ranked(holes, rank)) return true;
    return take_run(holes, 1, budget.max_pages);
}

/* The baseline processor has no instruction for this, and the compiler's fallback is a call. */
static size_t count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return ((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56;
}

static void sort_page(size_t page) {
    const uint64_t *marks = passlab_heap.marks + page * MARKS_PER_PAGE;
    size_t free_words = PAGE_WORDS, holes = 1;
    for (size_t i = 0; i < MARKS_PER_PAGE; i++) {
        if (!marks[i]) continue;
        free_words -= count_bits(marks[i]);
        holes += count_bits(~marks[i] & marks[i] << 1);
    }
    if (free_words == PAGE_WORDS) {
        in_use[page / 64] &= ~((uint64_t)1 << page % 64);
        first_empty = MIN(first_empty, page);
        return;
    }
    if (free_words < MIN_HOLE_WORDS * holes) passlab_heap.unusable_words += free_words;
    if (free_words >= 2 * holes) {
        size_t rank = 63 - (size_t)__builtin_clzll(free_words / holes);
        passlab_append(&ranks[MIN(rank, TOP_RANK)], page * PAGE_WORDS + free_words);
    }
}

void passlab_return_pages(void) {
    while (taken.count) sort_page(taken.items[--taken.count]);
}

void passlab_sort_pages(void) {
    for (unsigned rank = 0; rank <= TOP_RANK; rank++) ranks[rank].count = 0;
    passlab_heap.unusable_words = 0;
    for (size_t page = passlab_heap.pages; page--;) sort_page(page);
    taken.count = passlab_heap.holes = 0;
}
