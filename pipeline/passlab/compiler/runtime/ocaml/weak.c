/* Ephemerons, of which a weak array is one with no data. The marker does not look inside them.
 *
 * One that has not been written to since the last collection holds only old blocks, so a minor
 * collection looks only at the fields written since then. An empty field is zero.
 */
#include "values.h"

/* The standard library takes the number of keys from the block's size. */
enum { WRITTEN, DATA, FIRST_KEY };

static struct passlab_list all;     /* the first `old` of them have seen a collection */
static struct passlab_list written; /* old or young, each once */
static struct passlab_list keys;    /* pairs of an ephemeron and the index of a written key */
static struct passlab_list waiting; /* in this collection, those whose data is not yet visited */
static size_t old;

static void start(enum passlab_collection kind) {
    const struct passlab_list *concerned = kind == PASSLAB_MINOR ? &written : &all;
    for (size_t i = 0; i < concerned->count; i++)
        if (Field(concerned->items[i], DATA)) passlab_append(&waiting, concerned->items[i]);
}

static bool keeps_data(value ephemeron) {
    if (!passlab_is_marked(ephemeron)) return false;
    for (size_t i = FIRST_KEY; i < Wosize_val(ephemeron); i++)
        if (!passlab_is_marked(Field(ephemeron, i))) return false;
    return true;
}

/* Each pass runs the other way, so that a chain in either order takes few of them. */
static bool follow(UNUSED enum passlab_collection kind) {
    static struct passlab_list left;
    size_t before = waiting.count;
    while (waiting.count) {
        value ephemeron = (value)waiting.items[--waiting.count];
        if (keeps_data(ephemeron)) {
            passlab_visit_roots(&Field(ephemeron, DATA), 1);
            passlab_finish_marking();
        } else {
            passlab_append(&left, ephemeron);
        }
    }
    struct passlab_list emptied = waiting;
    waiting = left;
    left = emptied;
    return waiting.count < before;
}

static void clear_if_dead(value ephemeron, size_t index) {
    if (!passlab_is_marked(Field(ephemeron, index)))
        Field(ephemeron, index) = Field(ephemeron, DATA) = 0;
}

static void forget_dead(enum passlab_collection kind) {
    for (size_t i = 0; i < keys.count; i += 2) clear_if_dead(keys.items[i], keys.items[i + 1]);
    for (size_t i = 0; i < written.count; i++) Field(written.items[i], WRITTEN) = false;
    keys.count = written.count = waiting.count = 0;
    size_t kept = kind == PASSLAB_MINOR ? old : 0;
    for (size_t i = kept; i < all.count; i++) {
        value ephemeron = (value)all.items[i];
        if (!passlab_is_marked(ephemeron)) continue;
        all.items[kept++] = ephemeron;
        for (size_t k = FIRST_KEY; kind == PASSLAB_FULL && k < Wosize_val(ephemeron); k++)
            clear_if_dead(ephemeron, k);
    }
    old = all.count = kept;
}

PRIMITIVE value caml_ephe_create(value count) {
    static struct passlab_keeper keeper = {start, follow, NULL, forget_dead, NULL};
    if ((size_t)Long_val(count) > Max_wosize - FIRST_KEY) return ml_invalid_argument("Weak.create");
    if ((size_t)Long_val(count) > Max_allocated_words) return ml_raise(Exception(Out_of_memory));
    passlab_add_keeper(&keeper);
    value ephemeron = passlab_alloc(FIRST_KEY + Long_val(count), Abstract_tag);
    passlab_append(&all, ephemeron);
    return ephemeron;
}

PRIMITIVE value caml_weak_create(value count) { return caml_ephe_create(count); }

static value set(value ephemeron, size_t index, value content) {
    value before = Field(ephemeron, index);
    Field(ephemeron, index) = content;
    if (content == before || passlab_is_marked(content)) return Val_unit;
    if (!Field(ephemeron, WRITTEN)) passlab_append(&written, ephemeron);
    Field(ephemeron, WRITTEN) = true;
    if (index != DATA && passlab_is_marked(before)) { /* or else it is listed already */
        passlab_append(&keys, ephemeron);
        passlab_append(&keys, index);
    }
    return Val_unit;
}

static value get(value ephemeron, size_t index) {
    value content = Field(ephemeron, index);
    PASSLAB_ROOTS(&content);
    return content ? ML_BLOCK(0, content) : Val_none;
}

value caml_obj_dup(value v);

/* A custom block is never copied, since it would then be finalised twice or not at all. */
static value get_copy(value ephemeron, size_t index) {
    value content = Field(ephemeron, index);
    if (!content) return Val_none;
    PASSLAB_ROOTS(&content);
    if (Is_block(content) && Tag_val(content) != Custom_tag) content = caml_obj_dup(content);
    return ML_BLOCK(0, content);
}

#define KEY(number) (FIRST_KEY + Long_val(number))

PRIMITIVE value caml_ephe_set_key(value e, value n, value key) { return set(e, KEY(n), key); }
PRIMITIVE value caml_ephe_unset_key(value e, value n) { return set(e, KEY(n), 0); }
PRIMITIVE value caml_ephe_get_key(value e, value n) { return get(e, KEY(n)); }
PRIMITIVE value caml_ephe_get_key_copy(value e, value n) { return get_copy(e, KEY(n)); }
PRIMITIVE value caml_ephe_check_key(value e, value n) { return Val_bool(Field(e, KEY(n))); }
PRIMITIVE value caml_ephe_set_data(value e, value data) { return set(e, DATA, data); }
PRIMITIVE value caml_ephe_unset_data(value e) { return set(e, DATA, 0); }
PRIMITIVE value caml_ephe_get_data(value e) { return get(e, DATA); }
PRIMITIVE value caml_ephe_get_data_copy(value e) { return get_copy(e, DATA); }
PRIMITIVE value caml_ephe_check_data(value e) { return Val_bool(Field(e, DATA)); }
PRIMITIVE value caml_ephe_blit_data(value from, value e) { return set(e, DATA, Field(from, DATA)); }
PRIMITIVE value caml_weak_get(value e, value n) { return get(e, KEY(n)); }
PRIMITIVE value caml_weak_get_copy(value e, value n) { return get_copy(e, KEY(n)); }
PRIMITIVE value caml_weak_check(value e, value n) { return caml_ephe_check_key(e, n); }

PRIMITIVE value caml_ephe_blit_key(value source, value from, value target, value to, value count) {
    for (intptr_t done = 0; done < Long_val(count); done++) {
        intptr_t i = to < from ? done : Long_val(count) - 1 - done;
        set(target, KEY(to) + i, Field(source, KEY(from) + i));
    }
    return Val_unit;
}

PRIMITIVE value caml_weak_blit(value source, value from, value target, value to, value count) {
    return caml_ephe_blit_key(source, from, target, to, count);
}
