/* Walks over whole values: copying a constant to the heap, and measuring. None of them recurses. */
#include <stdlib.h>

#include "values.h"

struct worklist {
    value *items;
    size_t count, capacity;
};

static void push(struct worklist *list, value item) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 32;
        list->items = ml_resize(list->items, list->capacity * sizeof(value));
    }
    list->items[list->count++] = item;
}

/* An exception's constructor is compared by address, so it is never copied. */
static bool is_copied(value v) {
    return Is_block(v) && Wosize_val(v) > 0 && Tag_val(v) != Object_tag;
}

static value shallow_copy(value block) {
    return ml_block(Tag_val(block), Wosize_val(block), &Field(block, 0));
}

/* A heap copy of a static constant that has no closures and no cycles. */
PRIMITIVE value caml_copy_constant(value constant) {
    static struct worklist unfinished; /* copies that the root keeps alive */
    if (!is_copied(constant)) return constant;
    value root = shallow_copy(constant);
    PASSLAB_ROOTS(&root);
    push(&unfinished, root);
    while (unfinished.count > 0) {
        value copy = unfinished.items[--unfinished.count];
        for (size_t i = 0; Tag_val(copy) < No_scan_tag && i < Wosize_val(copy); i++) {
            if (!is_copied(Field(copy, i))) continue;
            passlab_write(copy, i, shallow_copy(Field(copy, i)));
            push(&unfinished, Field(copy, i));
        }
    }
    return root;
}

/* Keeps a value alive for good, without allocating in the heap. */
PRIMITIVE value caml_retain(value v) {
    if (Is_long(v)) return Val_unit;
    value *root = ml_resize(NULL, sizeof *root);
    *root = v;
    passlab_add_root(root);
    return Val_unit;
}

/* Open addressing, at most half full. */
struct address_set {
    value *slots;
    size_t count, capacity;
};

static value *slot_for(const struct address_set *set, value block) {
    size_t index = (uint64_t)block * 0x9e3779b97f4a7c15 >> 24;
    while (set->slots[index % set->capacity] && set->slots[index % set->capacity] != block) index++;
    return &set->slots[index % set->capacity];
}

static void grow(struct address_set *set) {
    struct address_set old = *set;
    set->capacity = 2 * old.capacity + 64;
    size_t bytes = set->capacity * sizeof(value);
    set->slots = memset(ml_resize(NULL, bytes), 0, bytes);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i]) *slot_for(set, old.slots[i]) = old.slots[i];
    free(old.slots);
}

/* False if the block was there already. */
static bool add(struct address_set *set, value block) {
    if (2 * set->count >= set->capacity) grow(set);
    value *slot = slot_for(set, block);
    if (*slot) return false;
    *slot = block;
    set->count++;
    return true;
}

PRIMITIVE value caml_obj_reachable_words(value root) {
    struct worklist waiting = {NULL, 0, 0};
    struct address_set seen = {NULL, 0, 0};
    size_t words = 0;
    for (push(&waiting, root); waiting.count > 0;) {
        value v = waiting.items[--waiting.count];
        if (Is_long(v) || v == 0) continue;
        if (Tag_val(v) == Infix_tag) v -= Infix_offset_val(v);
        if (!add(&seen, v)) continue;
        words += 1 + Wosize_val(v);
        size_t field = Tag_val(v) == Closure_tag ? Start_env_closinfo(Field(v, 1)) : 0;
        for (; Tag_val(v) < No_scan_tag && field < Wosize_val(v); field++)
            push(&waiting, Field(v, field));
    }
    free(waiting.items);
    free(seen.slots);
    return Val_long(words);
}
