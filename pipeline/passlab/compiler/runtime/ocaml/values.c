/* Constructors for the values that primitives return. Each may collect. */
#include "values.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define ATOM(tag) Static_header(0, tag)
#define ATOMS_4(tag) ATOM(tag), ATOM(tag + 1), ATOM(tag + 2), ATOM(tag + 3)
#define ATOMS_16(tag) ATOMS_4(tag), ATOMS_4(tag + 4), ATOMS_4(tag + 8), ATOMS_4(tag + 12)
#define ATOMS_64(tag) ATOMS_16(tag), ATOMS_16(tag + 16), ATOMS_16(tag + 32), ATOMS_16(tag + 48)
const header_t caml_atoms[257] = {ATOMS_64(0), ATOMS_64(64), ATOMS_64(128), ATOMS_64(192)};

struct ml_state ml_state;

value ml_block(unsigned tag, size_t count, const value *fields) {
    value block = passlab_alloc_raw(count, tag);
    memcpy((void *)block, fields, count * sizeof(value));
    return block;
}

void *ml_resize(void *memory, size_t bytes) {
    memory = realloc(memory, bytes);
    if (memory == NULL) passlab_fail(PASSLAB_EXIT_OUT_OF_HEAP, "out of memory");
    return memory;
}

value ml_new_string(size_t length) {
    size_t words = length / sizeof(value) + 1;
    value string = passlab_alloc_raw(words, String_tag);
    Field(string, words - 1) = (value)(words * sizeof(value) - 1 - length) << 56;
    return string;
}

value ml_copy_bytes(const void *bytes, size_t length) {
    value string = ml_new_string(length);
    memcpy(String_val(string), bytes, length);
    return string;
}

value ml_copy_string(const char *text) { return ml_copy_bytes(text, strlen(text)); }

value ml_sprintf(const char *format, ...) {
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (length < 0) return ml_invalid_argument("format: the result is too long");
    if ((size_t)length < sizeof text) return ml_copy_bytes(text, length);

    value string = ml_new_string(length); /* the byte after the text is zero, as C leaves it */
    va_start(arguments, format);
    vsnprintf(String_val(string), (size_t)length + 1, format, arguments);
    va_end(arguments);
    return string;
}

value ml_new_custom(const struct custom_operations *operations, size_t bytes) {
    size_t words = (bytes + sizeof(value) - 1) / sizeof(value);
    value block = passlab_alloc_raw(1 + words, Custom_tag);
    Field(block, 0) = (value)operations;
    memset(Custom_data(block), 0, words * sizeof(value));
    return block;
}

value ml_box_integer(const struct custom_operations *kind, int64_t number) {
    return ML_BLOCK(Custom_tag, (value)kind, number);
}

int ml_compare_addresses(value left, value right) { return (left > right) - (left < right); }

intptr_t ml_hash_address(value block) { return block; }
