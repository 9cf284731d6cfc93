/* The roots, barriers and malloc of C stubs: caml/memory.h. */
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>

#include "../values.h"

/* What CAMLparam and CAMLlocal chain together. */
struct ml_local_roots {
    const struct ml_local_roots *next;
    intptr_t tables, items;
    const value *table[5];
};

_Static_assert(offsetof(struct ml_state, local_roots) == 160, "enter_stub.S counts on it");

__thread struct ml_state *caml_state = &ml_state;

void caml_bad_caml_state(void) { passlab_fail(EXIT_USAGE, "a C stub runs with no OCaml state"); }

/* Trees of addresses. A generational root is in `young` from a change to the next collection. */
static void *plain, *young, *old;

static int by_address(const void *left, const void *right) {
    return (left > right) - (left < right);
}

static void visit(const void *node, VISIT when, UNUSED int depth) {
    if (when == leaf || when == postorder) passlab_visit_roots(*(const value *const *)node, 1);
}

static void keep(UNUSED void *root) {}

static void visit_roots(enum passlab_collection kind) {
    for (const struct ml_local_roots *roots = ml_state.local_roots; roots; roots = roots->next)
        for (intptr_t i = 0; i < roots->tables; i++)
            passlab_visit_roots(roots->table[i], roots->items);
    twalk(plain, visit);
    twalk(kind == PASSLAB_MINOR ? young : old, visit);
    tdestroy(young, keep);
    young = NULL;
}

/* The compiler calls this before the first unit of a program that has stubs. */
void ml_start_stubs(void) {
    static struct passlab_keeper keeper = {.visit_roots = visit_roots};
    passlab_add_keeper(&keeper);
}

static void add(value *root, void **tree) {
    if (!tsearch(root, tree, by_address)) passlab_fail(PASSLAB_EXIT_OUT_OF_HEAP, "out of memory");
}

void caml_register_global_root(value *root) { add(root, &plain); }
void caml_remove_global_root(value *root) { tdelete(root, &plain, by_address); }

void caml_register_generational_global_root(value *root) {
    add(root, &old);
    add(root, &young);
}

void caml_modify_generational_global_root(value *root, value content) {
    *root = content;
    add(root, &young);
}

void caml_remove_generational_global_root(value *root) {
    tdelete(root, &old, by_address);
    tdelete(root, &young, by_address);
}

void caml_modify(value *field, value content) {
    *field = content;
    passlab_wrote_field(field);
}

void caml_initialize(value *field, value content) { caml_modify(field, content); }
value caml_check_urgent_gc(value root) { return root; }

/* Hints about memory outside the heap, with no block whose death would free it. */
void caml_adjust_gc_speed(UNUSED size_t used, UNUSED size_t most) {}
void caml_alloc_dependent_memory(UNUSED size_t bytes) {}
void caml_free_dependent_memory(UNUSED size_t bytes) {}

static void *or_raise(void *memory, size_t bytes) {
    if (!memory && bytes) ml_raise(Exception(Out_of_memory));
    return memory;
}

void *caml_stat_alloc_noexc(size_t bytes) { return malloc(bytes); }
void *caml_stat_calloc_noexc(size_t count, size_t bytes) { return calloc(count, bytes); }
void *caml_stat_resize_noexc(void *memory, size_t bytes) { return realloc(memory, bytes); }
char *caml_stat_strdup_noexc(const char *text) { return strdup(text); }
void *caml_stat_alloc(size_t bytes) { return or_raise(malloc(bytes), bytes); }
void *caml_stat_resize(void *memory, size_t n) { return or_raise(realloc(memory, n), n); }
char *caml_stat_strdup(const char *text) { return or_raise(strdup(text), 1); }
void caml_stat_free(void *memory) { free(memory); }

char *caml_stat_strconcat(int count, ...) {
    char *whole = caml_stat_strdup("");
    va_list parts;
    va_start(parts, count);
    while (count-- > 0) {
        const char *part = va_arg(parts, const char *);
        whole = strcat(caml_stat_resize(whole, strlen(whole) + strlen(part) + 1), part);
    }
    va_end(parts);
    return whole;
}
