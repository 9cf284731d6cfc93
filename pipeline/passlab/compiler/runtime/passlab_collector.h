/* What a collector defines, and what the runtime offers it. docs/collectors.md has an example.
 *
 * It is precise, never moves a block, and has colours 0 to 2 of a header for its own use. Generated
 * code takes a block to need no barrier until the next allocation.
 */
#ifndef PASSLAB_COLLECTOR_H
#define PASSLAB_COLLECTOR_H

#include "passlab.h"

#include <stdbool.h>

/* Every collector defines these, and `passlab_alloc_raw`, `passlab_collect` and `passlab_counters`
 * of passlab.h. A counter that it does not have is PASSLAB_UNCOUNTED. */
#define PASSLAB_UNCOUNTED UINT64_MAX
void passlab_start_collector(void *stack_top);
/* Keep these alive. Pass over immediates, zeros and whatever lies outside the heap, without reading
 * a header there. An infix pointer stands for its closure. */
void passlab_visit_roots(const value *first, size_t count);
void passlab_finish_marking(void); /* of all that is reachable from what was visited */
bool passlab_is_marked(value v);   /* whatever is not in the heap counts as marked */

/* With barriers it also defines `passlab_wrote` of passlab.h, and this one, for a store whose block
 * is not known. The field need not be in the heap. Neither may collect. */
void passlab_wrote_field(value *field);

/* With inline allocation it also defines these two. Generated code takes `bytes` by advancing the
 * cursor while that stays within the limit, and else calls the function, which may collect. It
 * writes one or more blocks there, with their headers. Both give the address of the first field. */
extern struct passlab_bump {
    uintptr_t cursor, limit;
} passlab_bump;
value passlab_alloc_bytes(size_t bytes);

/* It may define this, for pauses.csv. Otherwise its counters give the live bytes. */
struct passlab_census {
    uint64_t live_bytes, fragmented_bytes;
};
struct passlab_census passlab_census(void);

/* The runtime offers the rest. */

/* PASSLAB_GC. Zero or null means that an option was not given. */
extern struct passlab_options {
    uint64_t stress;
    uint64_t heap_bytes, nursery_bytes;
    const char *stats_file, *pauses_file;
} passlab_options;

/* A collection lies between these two. Count it before the second. */
void passlab_begin_pause(void);
void passlab_end_pause(void);

/* Have every root visited, and settle weak pointers, finalisers and suspended stacks. Whatever is
 * unmarked afterwards is dead. A minor collection is spared the roots that are unchanged since the
 * last collection, so all that has survived one must stay marked until a full one. */
void passlab_trace(enum passlab_collection kind);

/* Call this once for each block that is marked, or scanned again. Its values start at the index
 * that it gives, which is the block's size if it has none. */
static inline size_t passlab_first_value(value block, header_t header);

_Noreturn void passlab_out_of_heap(size_t words);

/* Zeroed address space, which takes memory only where it is touched. Null if there is none. */
void *passlab_reserve(size_t bytes);
/* `wanted`, or less if the process's limits would leave too little for others. */
size_t passlab_affordable(size_t wanted, unsigned share);

/* A growing array of words. */
struct passlab_list {
    uintptr_t *items;
    size_t count, capacity;
};
void passlab_grow_list(struct passlab_list *list);

static inline void passlab_append(struct passlab_list *list, uintptr_t item) {
    if (__builtin_expect(list->count == list->capacity, 0)) passlab_grow_list(list);
    list->items[list->count++] = item;
}

/* If this is set, it lists the marked blocks that have the tag. */
extern struct passlab_list *passlab_watched;
#define PASSLAB_WATCHED_TAG 245

static inline size_t passlab_first_value(value block, header_t header) {
    unsigned tag = Tag_hd(header);
    if (__builtin_expect(tag < PASSLAB_WATCHED_TAG, 1)) return 0;
    if (tag == PASSLAB_WATCHED_TAG && passlab_watched) passlab_append(passlab_watched, block);
    if (tag >= No_scan_tag) return Wosize_hd(header);
    return tag == Closure_tag ? Start_env_closinfo(Field(block, 1)) : 0;
}

#endif
