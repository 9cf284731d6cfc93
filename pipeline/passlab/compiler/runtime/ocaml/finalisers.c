/* Gc.finalise and Gc.finalise_last. A collection only queues the functions that are due. They run
 * at the end of Gc's own collections, and otherwise when generated code next needs a new page. */
#include "values.h"

/* Each list holds pairs of a function and a value. */
static struct table {
    struct passlab_list pairs;
    size_t old; /* so many words have seen a collection */
} first, last;
static struct passlab_list due;
static size_t done;
static bool is_running;

static value run_due(void) {
    while (!is_running && done < due.count) {
        value function = (value)due.items[done++], argument = (value)due.items[done++];
        if (done == due.count) done = due.count = 0;
        is_running = true;
        value result = ml_call_back(function, 1, &argument);
        is_running = false;
        if (result == RAISED) return ml_raise(passlab_exception);
    }
    if (!due.count) passlab_pending = NULL;
    return Val_unit;
}

/* Generated code has no way to raise from an allocation. */
static void run_at_allocation(void) {
    if (run_due() == RAISED) ml_die_of(passlab_exception);
}

static size_t first_concerned(const struct table *table, enum passlab_collection kind) {
    return kind == PASSLAB_MINOR ? table->old : 0;
}

static void visit_functions(const struct table *table, enum passlab_collection kind) {
    for (size_t i = first_concerned(table, kind); i < table->pairs.count; i += 2)
        passlab_visit_roots((const value *)&table->pairs.items[i], 1);
}

static void visit_roots(enum passlab_collection kind) {
    visit_functions(&first, kind);
    visit_functions(&last, kind);
    passlab_visit_roots((const value *)due.items + done, due.count - done);
}

/* Those that die together run in the reverse order of their registration, as OCaml's do. */
static void queue_dead(struct table *table, enum passlab_collection kind) {
    uintptr_t *items = table->pairs.items;
    size_t kept = first_concerned(table, kind);
    for (size_t i = table->pairs.count; i > kept; i -= 2) {
        if (passlab_is_marked((value)items[i - 1])) continue;
        passlab_append(&due, items[i - 2]);
        passlab_append(&due, table == &last ? (uintptr_t)Val_unit : items[i - 1]);
        items[i - 2] = 0;
        passlab_pending = run_at_allocation;
    }
    for (size_t i = kept; i < table->pairs.count; i += 2) {
        if (!items[i]) continue;
        items[kept++] = items[i];
        items[kept++] = items[i + 1];
    }
    table->old = table->pairs.count = kept;
}

static void rescue(enum passlab_collection kind) {
    size_t before = due.count;
    queue_dead(&first, kind);
    passlab_visit_roots((const value *)due.items + before, due.count - before);
}

static void forget_dead(enum passlab_collection kind) { queue_dead(&last, kind); }

static value add(struct table *table, value function, value v) {
    static struct passlab_keeper keeper = {visit_roots, NULL, rescue, forget_dead, NULL};
    unsigned tag = Is_block(v) ? Tag_val(v) : Double_tag;
    if (tag == Double_tag || tag == Lazy_tag || tag == Forcing_tag || tag == Forward_tag)
        return ml_invalid_argument("Gc.finalise");
    passlab_add_keeper(&keeper);
    ml_run_finalisers = run_due;
    passlab_append(&table->pairs, function);
    passlab_append(&table->pairs, v);
    return Val_unit;
}

PRIMITIVE value caml_final_register(value function, value v) { return add(&first, function, v); }

PRIMITIVE value caml_final_register_called_without_value(value function, value v) {
    return add(&last, function, v);
}

PRIMITIVE value caml_final_release(UNUSED value unit) {
    is_running = false;
    return Val_unit;
}
