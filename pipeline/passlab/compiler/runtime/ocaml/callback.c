/* Calling OCaml from C, and the values that OCaml has named for it. */
#include <stdlib.h>

#include "values.h"

value (*ml_apply)(value closure, value argument);
size_t ml_callbacks;

/* Never inlined, since its own frame marks where foreign code ends. */
__attribute__((noinline)) value ml_call_back(value closure, size_t count, const value *arguments) {
    struct passlab_foreign *stub = ml_in_stub() ? passlab_stack->foreign : NULL;
    if (stub) stub->callback = __builtin_frame_address(0);
    ml_callbacks++;

    /* Each argument must outlive the applications before its own. */
    value *slots[2 + count];
    struct passlab_frame *frame = (struct passlab_frame *)slots;
    *frame = (struct passlab_frame){count << 2 | PASSLAB_FRAME_INDIRECT, passlab_top_frame};
    for (size_t i = 0; i < count; i++) slots[2 + i] = (value *)&arguments[i];
    passlab_top_frame = frame;
    for (size_t i = 0; i < count && closure != RAISED; i++)
        closure = ml_apply(closure, arguments[i]);
    passlab_top_frame = frame->previous;

    ml_callbacks--;
    if (stub) stub->callback = NULL;
    return closure;
}

static struct named {
    value named;
    struct named *next;
    char name[];
} *names;

const value *caml_named_value(const char *name) {
    for (const struct named *entry = names; entry; entry = entry->next)
        if (strcmp(entry->name, name) == 0) return &entry->named;
    return NULL;
}

PRIMITIVE value caml_register_named_value(value name, value named) {
    value *place = (value *)caml_named_value(String_val(name));
    if (!place) {
        struct named *entry = ml_resize(NULL, sizeof *entry + ml_length(name) + 1);
        strcpy(entry->name, String_val(name));
        entry->next = names;
        names = entry;
        passlab_add_root(place = &entry->named);
    }
    *place = named;
    return Val_unit;
}
