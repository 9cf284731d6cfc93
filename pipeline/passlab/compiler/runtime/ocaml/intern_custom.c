/* Reads custom blocks, whose operations are found by name. The data is read outside the heap
 * first, so a block exists only once it is whole, and a false size cannot exhaust the heap. */
#include <stdlib.h>

#include "bigarray.h"
#include "marshal.h"

static const struct custom_operations **registered;
static size_t registered_count;

void caml_register_custom_operations(const struct custom_operations *operations) {
    registered = ml_resize(registered, (registered_count + 1) * sizeof *registered);
    registered[registered_count++] = operations;
}

/* The latest registration of a name wins. */
static const struct custom_operations *operations_named(const char *name) {
    static const struct custom_operations *const own[] = {&caml_int64_ops, &caml_int32_ops,
                                                          &caml_nativeint_ops, &caml_ba_ops};
    for (size_t i = registered_count; i-- > 0;)
        if (strcmp(registered[i]->identifier, name) == 0) return registered[i];
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (strcmp(own[i]->identifier, name) == 0) return own[i];
    return NULL;
}

static _Noreturn void refuse(struct reader *reader, const char *reason, const char *name) {
    ml_stop_reading(reader, "%s: %s %s", reader->name, reason, name);
}

value ml_read_custom(struct reader *reader, bool fixed) {
    const char *name = (const char *)reader->next;
    ml_take(reader, strnlen(name, reader->end - reader->next) + 1, 1);
    const struct custom_operations *kind = operations_named(name);
    if (!kind) refuse(reader, "unknown custom block identifier", name);
    if (fixed && !kind->fixed_length) refuse(reader, "expected a fixed-size custom block", name);
    if (!fixed) ml_take(reader, 1, 4); /* the size on 32 bits */
    size_t bytes = fixed ? (size_t)kind->fixed_length->bytes_64 : ml_take_number(reader, 8);

    value small[32];
    void *data = small;
    if (bytes > sizeof small) {
        free(reader->custom_data);
        data = reader->custom_data = bytes <= PTRDIFF_MAX ? malloc(bytes + sizeof(value)) : NULL;
        if (!data) ml_reader_out_of_memory(reader);
    }
    ml_reader = reader;
    if (kind->deserialize(data) != bytes)
        refuse(reader, "error while deserializing custom block", name);

    size_t words = (bytes + sizeof(value) - 1) / sizeof(value);
    value block = passlab_alloc_raw(1 + words, Custom_tag);
    Field(block, 0) = (value)kind;
    memcpy(Custom_data(block), data, words * sizeof(value));
    if (kind->finalize)
        ml_finalize_custom(block, kind == &caml_ba_ops ? caml_ba_byte_size(Bigarray(block)) : 0);
    return block;
}
