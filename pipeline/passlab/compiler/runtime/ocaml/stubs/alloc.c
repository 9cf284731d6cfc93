/* What C stubs call to make and read values: caml/alloc.h, mlvalues.h and custom.h.
 * Blocks never move, but as in OCaml these keep their own arguments alive. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "../values.h"

/* The bytes that stand for all of a resource, where a stub gives only a share of it. */
enum { WHOLE_RESOURCE = 8 << 20 };

value caml_atom(unsigned tag) { return Atom(tag); }

value caml_alloc(size_t words, unsigned tag) {
    if (words == 0) return Atom(tag);
    if (words > Max_allocated_words) return ml_raise(Exception(Out_of_memory));
    value block = passlab_alloc_raw(words, tag);
    for (size_t i = 0; tag < No_scan_tag && i < words; i++) Field(block, i) = Val_unit;
    return block;
}

value caml_alloc_small(size_t words, unsigned tag) { return passlab_alloc_raw(words, tag); }
value caml_alloc_shr(size_t words, unsigned tag) { return caml_alloc(words, tag); }
value caml_alloc_shr_check_gc(size_t words, unsigned tag) { return caml_alloc(words, tag); }
value caml_alloc_tuple(size_t words) { return caml_alloc(words, 0); }
value caml_alloc_float_array(size_t n) { return caml_alloc(n, n ? Double_array_tag : 0); }

value caml_alloc_shr_noexc(size_t words, unsigned tag) {
    return words > Max_allocated_words ? 0 : caml_alloc(words, tag);
}

static value filled(unsigned tag, size_t count, const value *given) {
    struct {
        struct passlab_frame frame;
        value fields[9];
    } roots = {.frame = {count << 2 | FRAME_ESCAPES, passlab_top_frame}};
    memcpy(roots.fields, given, count * sizeof(value));
    passlab_top_frame = &roots.frame;
    value block = ml_block(tag, count, roots.fields);
    passlab_top_frame = roots.frame.previous;
    return block;
}

#define FILLED(...) filled(tag, sizeof((value[]){__VA_ARGS__}) / sizeof(value), (value[]){__VA_ARGS__})
#define THREE(a, b, c) value a, value b, value c

value caml_alloc_1(unsigned tag, value a) { return FILLED(a); }
value caml_alloc_2(unsigned tag, value a, value b) { return FILLED(a, b); }
value caml_alloc_3(unsigned tag, THREE(a, b, c)) { return FILLED(a, b, c); }
value caml_alloc_4(unsigned tag, THREE(a, b, c), value d) { return FILLED(a, b, c, d); }
value caml_alloc_5(unsigned tag, THREE(a, b, c), value d, value e) { return FILLED(a, b, c, d, e); }

value caml_alloc_6(unsigned tag, THREE(a, b, c), THREE(d, e, f)) {
    return FILLED(a, b, c, d, e, f);
}

value caml_alloc_7(unsigned tag, THREE(a, b, c), THREE(d, e, f), value g) {
    return FILLED(a, b, c, d, e, f, g);
}

value caml_alloc_8(unsigned tag, THREE(a, b, c), THREE(d, e, f), value g, value h) {
    return FILLED(a, b, c, d, e, f, g, h);
}

value caml_alloc_9(unsigned tag, THREE(a, b, c), THREE(d, e, f), THREE(g, h, i)) {
    return FILLED(a, b, c, d, e, f, g, h, i);
}

value caml_alloc_some(value content) { return caml_alloc_1(0, content); }

value caml_alloc_string(size_t length) {
    if (length / sizeof(value) > Max_allocated_words) return ml_raise(Exception(Out_of_memory));
    return ml_new_string(length);
}

value caml_alloc_initialized_string(size_t length, const char *bytes) {
    return ml_copy_bytes(bytes, length);
}

value caml_copy_string(const char *text) { return ml_copy_string(text); }
value caml_copy_double(double number) { return ml_box_float(number); }
value caml_copy_int32(int32_t number) { return ml_box_integer(&caml_int32_ops, number); }
value caml_copy_int64(int64_t number) { return ml_box_integer(&caml_int64_ops, number); }
value caml_copy_nativeint(intptr_t number) { return ml_box_integer(&caml_nativeint_ops, number); }

value caml_alloc_array(value (*convert)(const char *), const char *const *items) {
    size_t count = 0;
    while (items[count]) count++;
    value array = caml_alloc(count, 0);
    PASSLAB_ROOTS(&array);
    for (size_t i = 0; i < count; i++) passlab_write(array, i, convert(items[i]));
    return array;
}

value caml_copy_string_array(const char *const *items) {
    return caml_alloc_array(ml_copy_string, items);
}

value caml_alloc_sprintf(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) return ml_raise(Exception(Out_of_memory));
    value string = ml_copy_bytes(text, length);
    free(text);
    return string;
}

value caml_alloc_custom_mem(const struct custom_operations *kind, size_t bytes, size_t outside) {
    ml_make_room_outside(outside);
    value block = ml_new_custom(kind, bytes);
    if (kind->finalize) ml_finalize_custom(block, outside);
    return block;
}

value caml_alloc_custom(const struct custom_operations *kind, size_t bytes, size_t used,
                        size_t most) {
    double share = used >= most ? used > 0 : (double)used / (double)most;
    return caml_alloc_custom_mem(kind, bytes, (size_t)(share * WHOLE_RESOURCE));
}

value caml_alloc_final(size_t words, void (*finalize)(value), size_t used, size_t most) {
    static struct known {
        struct custom_operations kind;
        struct known *next;
    } *kinds;
    struct known *known = kinds;
    while (known && known->kind.finalize != finalize) known = known->next;
    if (!known) {
        known = ml_resize(NULL, sizeof *known);
        *known = (struct known){{.identifier = "_final", .finalize = finalize}, kinds};
        kinds = known;
    }
    return caml_alloc_custom(&known->kind, words * sizeof(value), used, most);
}

size_t caml_string_length(value string) { return ml_length(string); }
int caml_string_is_c_safe(value string) { return ml_is_c_string(string); }
size_t caml_array_length(value array) { return Wosize_val(array); }
int caml_is_double_array(value array) { return Tag_val(array) == Double_array_tag; }

int caml_convert_flag_list(value list, const int *flags) {
    int all = 0;
    for (; list != Val_emptylist; list = Field(list, 1)) all |= flags[Long_val(Field(list, 0))];
    return all;
}

value caml_hash_variant(const char *name) {
    uint32_t hash = 0;
    while (*name) hash = 223 * hash + (unsigned char)*name++;
    return (int32_t)(hash << 1 | 1);
}
