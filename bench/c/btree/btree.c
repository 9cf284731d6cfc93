/* Full pages are split on the way down, so an insertion never has to climb back. */
#include "btree.h"

#include <stdbool.h>
#include <string.h>

enum { HALF = 7, FULL = 2 * HALF + 1 };

struct page {
    int size;
    struct entry entries[FULL];
    struct page *children[FULL + 1];
};

static bool locate(const struct btree *tree, const struct page *page, long key, int *index) {
    int low = 0, high = page->size;
    while (low < high) {
        *index = (low + high) / 2;
        int order = tree->compare(key, page->entries[*index].key);
        if (order == 0) return true;
        if (order < 0) high = *index;
        else low = *index + 1;
    }
    *index = low;
    return false;
}

static void put(struct page *page, int index, struct entry entry, struct page *right) {
    size_t moved = (size_t)(page->size++ - index);
    memmove(page->entries + index + 1, page->entries + index, moved * sizeof entry);
    memmove(page->children + index + 2, page->children + index + 1, moved * sizeof right);
    page->entries[index] = entry;
    page->children[index + 1] = right;
}

static void split_child(struct btree *tree, struct page *parent, int index) {
    struct page *left = parent->children[index];
    struct page *right = arena_allocate(&tree->arena, sizeof *right);
    memcpy(right->entries, left->entries + HALF + 1, HALF * sizeof *left->entries);
    memcpy(right->children, left->children + HALF + 1, (HALF + 1) * sizeof *left->children);
    left->size = right->size = HALF;
    put(parent, index, left->entries[HALF], right);
}

struct entry *btree_insert(struct btree *tree, long key) {
    if (!tree->root || tree->root->size == FULL) {
        struct page *old = tree->root;
        tree->root = arena_allocate(&tree->arena, sizeof *old);
        tree->root->children[0] = old;
    }
    struct page *page = tree->root;
    int index;
    while (!locate(tree, page, key, &index)) {
        struct page *child = page->children[index];
        if (!child) {
            put(page, index, (struct entry){key, 0}, NULL);
            break;
        }
        if (child->size == FULL) split_child(tree, page, index);
        else page = child;
    }
    return &page->entries[index];
}

const struct entry *btree_find(const struct btree *tree, long key) {
    int index;
    for (const struct page *page = tree->root; page; page = page->children[index])
        if (locate(tree, page, key, &index)) return &page->entries[index];
    return NULL;
}

static void visit_page(const struct page *page, void (*visit)(const struct entry *, void *),
                       void *data) {
    if (!page) return;
    for (int i = 0; i < page->size; i++) {
        visit_page(page->children[i], visit, data);
        visit(&page->entries[i], data);
    }
    visit_page(page->children[page->size], visit, data);
}

void btree_visit(const struct btree *tree, void (*visit)(const struct entry *, void *), void *data) {
    visit_page(tree->root, visit, data);
}

int btree_height(const struct btree *tree) {
    int height = 0;
    for (const struct page *page = tree->root; page; page = page->children[0]) height++;
    return height;
}
