/* String and Bytes, which share one layout. The standard library checks ranges before it calls. */
#include "values.h"

PRIMITIVE value caml_create_bytes(value length) {
    size_t bytes = Long_val(length);
    if (bytes >= Max_wosize * sizeof(value)) return ml_invalid_argument("Bytes.create");
    if (bytes > Max_allocated_words * sizeof(value)) return ml_raise(Exception(Out_of_memory));
    return ml_new_string(bytes);
}

PRIMITIVE value caml_fill_bytes(value bytes, value first, value count, value byte) {
    memset(Bytes_val(bytes) + Long_val(first), (int)Long_val(byte), Long_val(count));
    return Val_unit;
}

/* Moves `count` bytes, from one to two widths of them, as a first and a last piece. */
static inline void move_ends(unsigned char *to, const unsigned char *from, size_t count,
                             size_t width) {
    unsigned char first[16], last[16];
    memcpy(first, from, width);
    memcpy(last, from + count - width, width);
    memcpy(to, first, width);
    memcpy(to + count - width, last, width);
}

/* memmove, without the call for the short strings that are most common. */
static inline void move(unsigned char *to, const unsigned char *from, size_t count) {
    if (count > 32) memmove(to, from, count);
    else if (count >= 16) move_ends(to, from, count, 16);
    else if (count >= 8) move_ends(to, from, count, 8);
    else if (count >= 4) move_ends(to, from, count, 4);
    else if (count >= 2) move_ends(to, from, count, 2);
    else if (count == 1) *to = *from;
}

PRIMITIVE value caml_blit_bytes(value source, value from, value target, value to, value count) {
    move(Bytes_val(target) + Long_val(to), Bytes_val(source) + Long_val(from), Long_val(count));
    return Val_unit;
}

PRIMITIVE value caml_blit_string(value source, value from, value target, value to, value count) {
    return caml_blit_bytes(source, from, target, to, count);
}

/* Padding is canonical, so equal strings are equal word for word. */
static inline bool equal(value left, value right) {
    enum { SHORT_WORDS = 4 };
    if (left == right) return true;
    size_t words = Wosize_val(left);
    if (words != Wosize_val(right) || Field(left, 0) != Field(right, 0)) return false;
    if (words > SHORT_WORDS) return memcmp((void *)left, (void *)right, words * sizeof(value)) == 0;
    for (size_t i = 1; i < words; i++)
        if (Field(left, i) != Field(right, i)) return false;
    return true;
}

PRIMITIVE value caml_string_compare(value left, value right) {
    intptr_t order = left == right ? 0 : ml_order_strings(left, right);
    return Val_long((order > 0) - (order < 0));
}

#define ORDERED(left, relation, right) Val_bool(ml_order_strings(left, right) relation 0)

PRIMITIVE value caml_string_equal(value a, value b) { return Val_bool(equal(a, b)); }
PRIMITIVE value caml_string_notequal(value a, value b) { return Val_bool(!equal(a, b)); }
PRIMITIVE value caml_string_lessthan(value a, value b) { return ORDERED(a, <, b); }
PRIMITIVE value caml_string_lessequal(value a, value b) { return ORDERED(a, <=, b); }
PRIMITIVE value caml_string_greaterthan(value a, value b) { return ORDERED(a, >, b); }
PRIMITIVE value caml_string_greaterequal(value a, value b) { return ORDERED(a, >=, b); }

PRIMITIVE value caml_bytes_compare(value a, value b) { return caml_string_compare(a, b); }
PRIMITIVE value caml_bytes_equal(value a, value b) { return Val_bool(equal(a, b)); }
PRIMITIVE value caml_bytes_notequal(value a, value b) { return Val_bool(!equal(a, b)); }
PRIMITIVE value caml_bytes_lessthan(value a, value b) { return ORDERED(a, <, b); }
PRIMITIVE value caml_bytes_lessequal(value a, value b) { return ORDERED(a, <=, b); }
PRIMITIVE value caml_bytes_greaterthan(value a, value b) { return ORDERED(a, >, b); }
PRIMITIVE value caml_bytes_greaterequal(value a, value b) { return ORDERED(a, >=, b); }
