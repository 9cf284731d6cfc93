/* Write barriers and the remembered set, which holds every way from an old block to a young one.
 *
 * It has whole blocks, for records, and single fields, for arrays. Nothing is in it twice.
 */
#include "marking.h"

static struct passlab_list blocks, fields;

/* Old, and not already remembered. */
static inline bool needs_barrier(value parent) {
    return GENERATIONAL && (Hd_val(parent) & PASSLAB_COLOUR) == passlab_old_colour;
}

static inline bool is_young(value v) { return Is_block(v) && v && !(Hd_val(v) & PASSLAB_COLOUR); }

/* Generated code calls these two, through slow_paths.S, when `needs_barrier` holds. */

void passlab_add_block(value parent) {
    Hd_val(parent) |= PASSLAB_COLOUR;
    passlab_append(&blocks, (uintptr_t)parent);
}

void passlab_add_field(value parent, size_t index) {
    size_t word = (size_t)(&Field(parent, index) - passlab_heap.words);
    uint64_t bit = (uint64_t)1 << word % 64;
    if (passlab_heap.remembered[word / 64] & bit) return;
    passlab_heap.remembered[word / 64] |= bit;
    passlab_append(&fields, word);
}

void passlab_write(value parent, size_t index, value child) {
    Field(parent, index) = child;
    if (needs_barrier(parent) && is_young(child)) passlab_add_field(parent, index);
}

void passlab_wrote(value parent, size_t first, size_t count) {
    if (!needs_barrier(parent)) return;
    if (count >= Wosize_val(parent) / 2) {
        passlab_add_block(parent); /* scanning it costs little more than the write did */
        return;
    }
    for (size_t index = first; index < first + count; index++)
        if (is_young(Field(parent, index))) passlab_add_field(parent, index);
}

/* The block may be young, and then its child merely survives one collection for nothing. */
void passlab_wrote_field(value *field) {
    if (GENERATIONAL && passlab_in_heap(field) && is_young(*field))
        passlab_add_field((value)field, 0);
}

void passlab_empty_remembered_set(bool mark) {
    for (size_t i = 0; i < blocks.count; i++) {
        value block = (value)blocks.items[i];
        Hd_val(block) = (Hd_val(block) & ~(header_t)PASSLAB_COLOUR) | passlab_old_colour;
        if (mark) passlab_mark_children(block);
    }
    for (size_t i = 0; i < fields.count; i++) {
        size_t word = fields.items[i];
        passlab_heap.remembered[word / 64] = 0;
        if (mark) passlab_mark_fields(passlab_heap.words + word, 1);
    }
    blocks.count = fields.count = 0;
}
