/* Numbers the blocks that a writer meets, so that it can refer back to one that it meets again.
 *
 * Blocks that are met together mostly lie together. So the hash table has one entry for a whole
 * span of addresses, and a span's numbers are adjacent. Blocks are at least 16 bytes apart.
 */
#ifndef PASSLAB_OCAML_NUMBERING_H
#define PASSLAB_OCAML_NUMBERING_H

#include <stdlib.h>

#include "marshal.h"

enum { SLOT_BYTES = 16, SPAN_SLOTS = 32, FIRST_SPANS = 8 };

struct span {
    uintptr_t key; /* zero in a free entry */
    uint32_t met;  /* a bit for each slot */
    uint32_t row;  /* of SPAN_SLOTS numbers */
};

static inline struct span *entry_for(const struct numbering *table, uintptr_t key) {
    size_t index = key * 0x9e3779b97f4a7c15 >> 32;
    for (;; index++) {
        struct span *span = &table->spans[index & (table->capacity - 1)];
        if (span->key == key || span->key == 0) return span;
    }
}

/* The table is at most half full. */
static __attribute__((noinline)) void grow_numbering(struct writer *writer) {
    struct numbering *table = &writer->numbering;
    struct span *old = table->spans;
    size_t old_capacity = table->capacity, capacity = old ? 4 * old_capacity : FIRST_SPANS;
    size_t row_bytes = SPAN_SLOTS * sizeof *table->numbers, bytes = capacity * sizeof *old;
    table->numbers = ml_writer_resize(writer, table->numbers, capacity / 2 * row_bytes);
    table->spans = memset(ml_writer_resize(writer, NULL, bytes), 0, bytes);
    table->capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].key) *entry_for(table, old[i].key) = old[i];
    free(old);
}

static inline struct span *span_for(struct writer *writer, uintptr_t key) {
    struct numbering *table = &writer->numbering;
    if (table->recent && table->recent->key == key) return table->recent;
    if (2 * table->span_count == table->capacity) grow_numbering(writer);
    struct span *span = entry_for(table, key);
    if (span->key == 0) *span = (struct span){key, 0, (uint32_t)table->span_count++};
    return table->recent = span;
}

/* The block's number, if it has one. Otherwise it is given the next, and the result is NULL. */
static inline const uint64_t *meet(struct writer *writer, value block) {
    uintptr_t place = (uintptr_t)block / SLOT_BYTES, slot = place % SPAN_SLOTS;
    struct span *span = span_for(writer, place / SPAN_SLOTS);
    uint64_t *number = &writer->numbering.numbers[(size_t)span->row * SPAN_SLOTS + slot];
    if (span->met >> slot & 1) return number;
    span->met |= (uint32_t)1 << slot;
    *number = writer->blocks++;
    return NULL;
}

#endif
