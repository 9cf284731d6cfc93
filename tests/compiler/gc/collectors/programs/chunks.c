/* A collector from outside the package, with barriers and inline allocation: sticky marks over
 * chunks, each of which is reused only when it is empty. FAULT plants a fault. With PAUSE_US every
 * collection lasts that long, and with BARRIER_STEPS each barrier wastes so many steps. */
#include "passlab_collector.h"

#include <string.h>
#include <time.h>

#ifndef FAULT
#define FAULT NONE
#endif
enum { NONE, DEAF_BARRIER, NO_INFIX, SCANS_STRINGS, MISCOUNTS, NO_HEADERS, UNTIMED, NO_LIMIT };
#define CHUNK 1024

struct passlab_bump passlab_bump;
static char *heap, *in_use, *is_kept;
static size_t chunks, next, reached, young_bytes, kept_bytes, kept_after_full;
static uintptr_t cursor, limit, counted;
static header_t old = 0x100;
static struct passlab_list grey, remembered;
static struct passlab_counters counters = {.roots_scanned = PASSLAB_UNCOUNTED};

void passlab_start_collector(void *stack_top) {
    bool is_limited = passlab_options.heap_bytes && FAULT != NO_LIMIT;
    chunks = (is_limited ? passlab_options.heap_bytes : (size_t)1 << 30) / CHUNK;
    heap = passlab_reserve(chunks * CHUNK), in_use = passlab_reserve(chunks), is_kept = passlab_reserve(chunks);
}

static bool in_heap(const void *word) { return (size_t)((const char *)word - heap) < chunks * CHUNK; }

static value block_of(value v) {
    if (Is_long(v) || !in_heap((value *)v - 1)) return 0;
    if (Tag_val(v) != Infix_tag) return v;
    return FAULT == NO_INFIX ? 0 : v - (value)Infix_offset_val(v);
}

bool passlab_is_marked(value v) { return !(v = block_of(v)) || Hd_val(v) & old; }

void passlab_visit_roots(const value *first, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (passlab_is_marked(first[i])) continue;
        value block = block_of(first[i]);
        size_t bytes = (Wosize_val(block) + 1) * sizeof(value), at = (char *)&Hd_val(block) - heap;
        if (!(Hd_val(block) & PASSLAB_COLOUR)) counters.promoted_words += Wosize_val(block) + 1;
        Hd_val(block) = (Hd_val(block) & ~PASSLAB_COLOUR) | old;
        counters.live_words += Wosize_val(block) + (FAULT != NO_HEADERS);
        for (size_t chunk = at / CHUNK; chunk <= (at + bytes - 1) / CHUNK; chunk++)
            kept_bytes += CHUNK * !is_kept[chunk], is_kept[chunk] = 1;
        passlab_append(&grey, block);
    }
}

void passlab_finish_marking(void) {
    while (grey.count) {
        value block = grey.items[--grey.count];
        size_t first = passlab_first_value(block, Hd_val(block));
        if (FAULT == SCANS_STRINGS && Tag_val(block) == String_tag) first = 0;
        passlab_visit_roots(&Field(block, first), Wosize_val(block) - first);
    }
}

void passlab_wrote_field(value *field) {
    if (in_heap(field) && !passlab_is_marked(*field)) passlab_append(&remembered, (uintptr_t)field);
}

void passlab_wrote(value parent, size_t first, size_t count) {
#ifdef BARRIER_STEPS
    for (volatile int step = 0; step < BARRIER_STEPS; step++) continue;
#endif
    if (FAULT == DEAF_BARRIER || !passlab_is_marked(parent) || Tag_val(parent) >= No_scan_tag) return;
    size_t values = Tag_val(parent) == Closure_tag ? Start_env_closinfo(Field(parent, 1)) : 0;
    for (size_t i = first < values ? values : first; i < first + count; i++)
        passlab_wrote_field(&Field(parent, i));
}

/* Under stress the inline allocator is given nothing, so that every allocation comes here. */
static void settle(void) {
    if (passlab_bump.limit) cursor = passlab_bump.cursor;
    counters.allocated_words += (cursor - counted) / sizeof(value) + (FAULT == MISCOUNTS);
    young_bytes += cursor - counted;
    counted = cursor;
}

static double now_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

void passlab_collect(enum passlab_collection kind) {
    if (FAULT != UNTIMED) passlab_begin_pause();
    double began = now_us();
    settle();
    if (kind == PASSLAB_FULL) {
        old ^= PASSLAB_COLOUR;
        memset(is_kept, 0, reached);
        kept_bytes = counters.live_words = remembered.count = 0;
    }
    while (remembered.count) passlab_visit_roots((value *)remembered.items[--remembered.count], 1);
    passlab_trace(kind);
    memcpy(in_use, is_kept, reached);
    if (kind == PASSLAB_FULL) kept_after_full = kept_bytes;
    ++*(kind == PASSLAB_FULL ? &counters.full_collections : &counters.minor_collections);
    passlab_bump.cursor = passlab_bump.limit = cursor = limit = counted = next = young_bytes = 0;
#ifdef PAUSE_US
    while (now_us() < began + PAUSE_US) continue;
#endif
    if (FAULT != UNTIMED) passlab_end_pause();
}

static bool take(size_t bytes) {
    size_t wanted = (bytes + CHUNK - 1) / CHUNK, found = 0, at = next;
    for (; at < chunks && found < wanted; at++) found = in_use[at] ? 0 : found + 1;
    if (found < wanted) return false;
    memset(in_use + at - wanted, 1, wanted);
    if (wanted == 1) next = at;
    if (at > reached) reached = at;
    counted = cursor = (uintptr_t)heap + (at - wanted) * CHUNK + sizeof(value);
    limit = cursor + wanted * CHUNK;
    return true;
}

value passlab_alloc_bytes(size_t bytes) {
    static uint64_t allocations;
    settle();
    size_t nursery = passlab_options.nursery_bytes ? passlab_options.nursery_bytes : 1 << 20;
    bool is_stressed = passlab_options.stress && ++allocations % passlab_options.stress == 0;
    if (is_stressed || young_bytes >= nursery)
        passlab_collect(kept_bytes > 2 * kept_after_full + (1 << 18) ? PASSLAB_FULL : PASSLAB_MINOR);
    if (cursor + bytes > limit && !take(bytes) && (passlab_collect(PASSLAB_FULL), !take(bytes)))
        passlab_out_of_heap(bytes / sizeof(value));
    cursor += bytes;
    if (!passlab_options.stress) passlab_bump = (struct passlab_bump){cursor, limit};
    return cursor - bytes;
}

value passlab_alloc_raw(size_t words, unsigned tag) {
    value block = passlab_alloc_bytes((words + 1) * sizeof(value));
    Hd_val(block) = Make_header(words, tag);
    return block;
}

struct passlab_counters passlab_counters(void) {
    settle();
    counters.heap_bytes = counters.peak_heap_bytes = reached * CHUNK;
    return counters;
}
