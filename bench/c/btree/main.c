/* Counts random keys in a B-tree, looks others up, and walks the tree in order. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "btree.h"

struct summary {
    long keys, total, last, disorders;
};

static long next_key(void) {
    static uint64_t state = 3;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (long)(state >> 48);
}

static int ascending(long a, long b) { return (a > b) - (a < b); }

static void summarise(const struct entry *entry, void *data) {
    struct summary *summary = data;
    summary->disorders += summary->keys++ > 0 && entry->key <= summary->last;
    summary->total += entry->count;
    summary->last = entry->key;
}

int main(int argc, char **argv) {
    int rounds = argc > 1 ? atoi(argv[1]) : 12;
    for (int round = 1; round <= rounds; round++) {
        struct btree tree = {.compare = ascending};
        struct summary summary = {0};
        long found = 0, operations = 10000L * round;
        for (long i = 0; i < operations; i++) btree_insert(&tree, next_key())->count++;
        for (long i = 0; i < operations; i++) found += btree_find(&tree, next_key()) != NULL;
        btree_visit(&tree, summarise, &summary);
        printf("%6ld counted, %5ld keys, %6ld found, height %d, %ld out of order\n", summary.total,
               summary.keys, found, btree_height(&tree), summary.disorders);
        arena_release(&tree.arena);
    }
    return 0;
}
