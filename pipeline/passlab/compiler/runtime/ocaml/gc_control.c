/* The Gc module, in terms of passlab's collector. Every allocated word counts as a minor word, and
 * major words are the promoted ones, so minor + major - promoted is the total, as in OCaml. */
#include "values.h"

static intptr_t forced_collections, compactions;

value (*ml_run_finalisers)(void);

static value collect(enum passlab_collection kind) {
    passlab_collect(kind);
    return ml_run_finalisers ? ml_run_finalisers() : Val_unit;
}

PRIMITIVE value caml_gc_minor(UNUSED value unit) { return collect(PASSLAB_MINOR); }

PRIMITIVE value caml_gc_major(UNUSED value unit) {
    forced_collections++;
    return collect(PASSLAB_FULL);
}

/* What a finaliser was given can die only in a later collection. OCaml makes three. */
PRIMITIVE value caml_gc_full_major(value unit) {
    for (int extra = 0; ml_run_finalisers && extra < 2; extra++)
        if (collect(PASSLAB_FULL) == RAISED) return RAISED;
    return caml_gc_major(unit);
}

PRIMITIVE value caml_gc_compaction(value unit) {
    compactions++;
    return caml_gc_full_major(unit);
}

/* The collector is not incremental, so the smallest piece of work is a minor collection. */
PRIMITIVE value caml_gc_major_slice(UNUSED value work) {
    return collect(PASSLAB_MINOR);
}

PRIMITIVE double caml_gc_minor_words_unboxed(UNUSED value unit) {
    return (double)passlab_counters().allocated_words;
}

/* A record that starts with minor, promoted and major words, and is otherwise zeros. */
static value word_counts(const struct passlab_counters *counters, size_t size) {
    value record = passlab_alloc_raw(size, 0);
    for (size_t i = 0; i < size; i++) Field(record, i) = Val_long(0);
    PASSLAB_ROOTS(&record);
    passlab_write(record, 0, ml_box_float((double)counters->allocated_words));
    passlab_write(record, 1, ml_box_float((double)counters->promoted_words));
    passlab_write(record, 2, Field(record, 1));
    return record;
}

PRIMITIVE value caml_gc_counters(UNUSED value unit) {
    struct passlab_counters counters = passlab_counters();
    return word_counts(&counters, 3);
}

/* The fields of Gc.stat that the collector can answer. */
enum {
    MINOR_COLLECTIONS = 3,
    MAJOR_COLLECTIONS = 4,
    HEAP_WORDS = 5,
    LIVE_WORDS = 7,
    FREE_WORDS = 9,
    COMPACTIONS = 13,
    TOP_HEAP_WORDS = 14,
    FORCED_COLLECTIONS = 16,
    STAT_FIELDS
};

static intptr_t free_words(const struct passlab_counters *counters) {
    uint64_t heap_words = counters->heap_bytes / sizeof(value);
    return heap_words > counters->live_words ? heap_words - counters->live_words : 0;
}

PRIMITIVE value caml_gc_quick_stat(UNUSED value unit) {
    struct passlab_counters counters = passlab_counters();
    value stat = word_counts(&counters, STAT_FIELDS);
    Field(stat, MINOR_COLLECTIONS) = Val_long(counters.minor_collections);
    Field(stat, MAJOR_COLLECTIONS) = Val_long(counters.full_collections);
    Field(stat, HEAP_WORDS) = Val_long(counters.heap_bytes / sizeof(value));
    Field(stat, LIVE_WORDS) = Val_long(counters.live_words);
    Field(stat, FREE_WORDS) = Val_long(free_words(&counters));
    Field(stat, COMPACTIONS) = Val_long(compactions);
    Field(stat, TOP_HEAP_WORDS) = Val_long(counters.peak_heap_bytes / sizeof(value));
    Field(stat, FORCED_COLLECTIONS) = Val_long(forced_collections);
    return stat;
}

PRIMITIVE value caml_gc_stat(value unit) {
    return caml_gc_full_major(unit) == RAISED ? RAISED : caml_gc_quick_stat(unit);
}

PRIMITIVE value caml_get_minor_free(UNUSED value unit) {
    struct passlab_counters counters = passlab_counters();
    return Val_long(free_words(&counters));
}

/* Gc.control, starting from OCaml's defaults. It is remembered but steers nothing: the heap's size
 * is a setting of the experiment, which a program must not override. */
static value control[] = {Val_long(262144), Val_long(0),       Val_long(120),  Val_long(0),
                          Val_long(0),      Val_long(1 << 27), Val_long(0),    Val_long(0),
                          Val_long(44),     Val_long(100),     Val_long(70000)};

PRIMITIVE value caml_gc_get(UNUSED value unit) {
    return ml_block(0, sizeof control / sizeof(value), control);
}

PRIMITIVE value caml_gc_set(value record) {
    memcpy(control, (void *)record, sizeof control);
    return Val_unit;
}
