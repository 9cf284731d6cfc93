/* One duty of a collector at a time. Prints "ok", or fails and says why. Usage: duties NAME */
#include "internal.h"

#include <stdio.h>
#include <string.h>

#define CHECK(holds, fault) ((holds) ? (void)0 : passlab_fail(1, fault))
#define NO_ADDRESS ((value)0x7ff0000000000ff0)

static value box(long n) {
    value block = passlab_alloc(2, 0);
    Field(block, 0) = Field(block, 1) = Val_long(n);
    return block;
}

static bool holds(value block, long n) {
    return Wosize_val(block) == 2 && Field(block, 0) == Val_long(n) && Field(block, 1) == Val_long(n);
}

/* Collects, and then allocates enough to reuse what that freed. */
static void shake(enum passlab_collection kind) {
    for (int round = 0; round < 2; round++) {
        passlab_collect(kind);
        for (long i = 0; i < 100000; i++) memset((void *)passlab_alloc_raw(2 + i % 8, String_tag), 0x55, 16);
    }
}

/* A box far from any other that lives, so that nothing but itself keeps its place from reuse. */
static value lonely(long n) {
    for (long i = 0; i < 5000; i++) box(0);
    value block = box(n);
    PASSLAB_ROOTS(&block);
    for (long i = 0; i < 5000; i++) box(0);
    return block;
}

static void blocks(void) {
    value last = Val_unit;
    PASSLAB_ROOTS(&last);
    for (size_t words = 1; words < 300000; words += 1 + words / 3) {
        value block = passlab_alloc(words, 7);
        CHECK(block % sizeof(value) == 0, "a block is not aligned to a word");
        CHECK(Wosize_val(block) == words && Tag_val(block) == 7, "a header has the wrong size or tag");
        CHECK((Hd_val(block) & PASSLAB_COLOUR) != PASSLAB_STATIC, "a block has the static colour");
        for (size_t i = 0; i < words; i++) Field(block, i) = Val_long(words);
        for (size_t i = 0; Is_block(last) && i < Wosize_val(last); i++)
            CHECK(Field(last, i) == Val_long(Wosize_val(last)), "two blocks overlap");
        last = block;
    }
}

static void roots(void) {
    static value global;
    value local = lonely(1), parent = Val_unit;
    PASSLAB_ROOTS(&local, &parent);
    passlab_add_root(&global);
    global = lonely(2);
    parent = passlab_alloc(1000, 0);
    passlab_write(parent, 999, lonely(3));
    shake(PASSLAB_FULL);
    CHECK(holds(local, 1) && holds(global, 2), "a block that a root held was freed or moved");
    CHECK(holds(Field(parent, 999), 3), "a block that a field held was freed or moved");
}

static void outside(void) {
    static const value constant[] = {Static_header(3, 0), NO_ADDRESS | 1, 1 << 20 | 1, 1};
    value whole = (value)&constant[1], middle = (value)&constant[3], none = 0, parent = box(1);
    PASSLAB_ROOTS(&whole, &middle, &none, &parent);
    passlab_write(parent, 0, whole);
    shake(PASSLAB_FULL);
    CHECK(passlab_is_marked(whole) && passlab_is_marked(Val_unit), "what is not in the heap is unmarked");
}

/* Marks need not outlast a collection, so they are read where weak pointers read them. */
static value dead;
static void expect_dead(enum passlab_collection kind) {
    (void)kind;
    CHECK(!dead || !passlab_is_marked(dead), "a block that only a string pointed to was kept");
    dead = 0;
}

static void opaque(void) {
    static struct passlab_keeper watcher = {.forget_dead = expect_dead};
    value text = passlab_alloc(2, String_tag), closure = Val_unit;
    PASSLAB_ROOTS(&text, &closure);
    Field(text, 0) = NO_ADDRESS;
    dead = lonely(1);
    Field(text, 1) = dead;
    passlab_add_keeper(&watcher);
    passlab_collect(PASSLAB_FULL);
    CHECK(!dead, "a full collection did not call passlab_trace");
    closure = passlab_alloc(6, Closure_tag);
    Field(closure, 0) = Field(closure, 3) = NO_ADDRESS;
    Field(closure, 1) = Val_long(5);
    Field(closure, 2) = (value)Make_header(3, Infix_tag);
    passlab_write(closure, 5, lonely(2));
    closure = (value)&Field(closure, 3);
    shake(PASSLAB_FULL);
    CHECK(Field(closure, 0) == NO_ADDRESS && holds(Field(closure, 2), 2),
          "a closure that only an infix pointer held was freed, or not scanned");
}

static void barriers(void) {
    value old = passlab_alloc(3, 0);
    PASSLAB_ROOTS(&old);
    shake(PASSLAB_FULL);
    value young = lonely(1);
    Field(old, 1) = young;
    passlab_wrote(old, 1, 1);
    shake(PASSLAB_MINOR);
    CHECK(holds(Field(old, 1), 1), "a block was freed although passlab_wrote was told of it");
    young = lonely(2);
    Field(old, 2) = young;
    passlab_wrote_field(&Field(old, 2));
    passlab_wrote_field(&young);
    shake(PASSLAB_MINOR);
    CHECK(holds(Field(old, 2), 2), "a block was freed although passlab_wrote_field was told of it");
}

static void reclaims(void) {
    for (long i = 0; i < 3000000; i++) box(i);
    for (size_t i = 0; i < 200; i++) passlab_alloc_raw(50000 + i, String_tag);
    CHECK(passlab_counters().peak_heap_bytes <= passlab_options.heap_bytes, "the heap passed its limit");
}

static void limit(void) {
    value list = Val_unit;
    PASSLAB_ROOTS(&list);
    for (size_t words = 0; words * sizeof(value) < 2 * passlab_options.heap_bytes; words += 3) {
        value cell = passlab_alloc(2, 0);
        Field(cell, 1) = list;
        list = cell;
    }
    passlab_fail(1, "it holds twice as much as the heap's limit");
}

static void counters(void) {
    for (long i = 0; i < 1000; i++) box(i);
    struct passlab_counters before = passlab_counters();
    CHECK(before.allocated_words == 3000, "allocated_words is not the words allocated, with headers");
    uint64_t collections = before.minor_collections + before.full_collections;
    CHECK(collections >= 1000 / passlab_options.stress, "it does not collect as often as stress= asks");
    passlab_collect(PASSLAB_FULL);
    CHECK(passlab_counters().full_collections == before.full_collections + 1, "a full collection is not counted");
    value kept = passlab_alloc(10, 0);
    PASSLAB_ROOTS(&kept);
    passlab_write(kept, 0, box(1));
    passlab_collect(PASSLAB_FULL);
    uint64_t live = passlab_counters().live_words;
    CHECK(live == 14 || live == PASSLAB_UNCOUNTED, "live_words is not the words kept, with headers");
}

static void nursery(void) {
    for (size_t bytes = 0; bytes < 40 * passlab_options.nursery_bytes; bytes += 24) box(0);
    uint64_t count = passlab_counters().minor_collections;
    CHECK(count >= 20 && count <= 80, "its minor collections do not follow nursery=");
}

static const struct {
    const char *name;
    void (*check)(void);
} duties[] = {
    {"blocks", blocks},     {"roots", roots},       {"outside", outside},
    {"opaque", opaque},     {"barriers", barriers}, {"reclaims", reclaims},
    {"limit", limit},       {"counters", counters}, {"nursery", nursery},
};
static void (*chosen)(void);

static int body(void) {
    chosen();
    puts("ok");
    return 0;
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 2 && i < sizeof duties / sizeof *duties; i++)
        if (!strcmp(argv[1], duties[i].name)) chosen = duties[i].check;
    return chosen ? passlab_run(body) : 2;
}
