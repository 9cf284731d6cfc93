/* An ordered map from keys to counters, in the order of the caller's comparison. */
#pragma once
#include "arena.h"

struct entry {
    long key, count;
};

struct btree {
    int (*compare)(long, long);
    struct page *root;
    struct arena arena;
};

/* The entry for `key`, added with a count of zero if it is new. Valid until the next insertion. */
struct entry *btree_insert(struct btree *tree, long key);
const struct entry *btree_find(const struct btree *tree, long key);
void btree_visit(const struct btree *tree, void (*visit)(const struct entry *, void *), void *data);
int btree_height(const struct btree *tree);
