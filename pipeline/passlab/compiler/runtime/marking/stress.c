/* Poisoning, under stress: every word that a collection frees is overwritten, so that a program
 * that lacks a root or a barrier fails at its next use of the block. */
#include "marking.h"

static struct passlab_list young; /* first word and end of each block since the last collection */
static struct passlab_list old_marks;

void passlab_note_allocation(value block, size_t words) {
    size_t first = (size_t)((value *)block - 1 - passlab_heap.words);
    passlab_append(&young, first);
    passlab_append(&young, first + words);
}

void passlab_note_old_marks(void) {
    old_marks.count = 0;
    for (size_t i = 0; i < passlab_heap.pages * PAGE_WORDS / 64; i++)
        passlab_append(&old_marks, passlab_heap.marks[i]);
}

static void poison_young(void) {
    for (size_t i = 0; i < young.count; i += 2)
        for (size_t word = young.items[i]; word < young.items[i + 1]; word++)
            if (!(passlab_heap.marks[word / 64] >> word % 64 & 1))
                passlab_heap.words[word] = POISON;
    young.count = 0;
}

static void poison_old(void) {
    for (size_t i = 0; i < old_marks.count; i++) {
        uint64_t freed = old_marks.items[i] & ~passlab_heap.marks[i];
        for (; freed; freed &= freed - 1)
            passlab_heap.words[i * 64 + (size_t)__builtin_ctzll(freed)] = POISON;
    }
}

void passlab_poison_freed(enum passlab_collection kind) {
    poison_young();
    if (kind == PASSLAB_FULL) poison_old();
}
