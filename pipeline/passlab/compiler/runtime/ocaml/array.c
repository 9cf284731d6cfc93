/* Array and Float.Array. An array of floats is always flat, and an empty array is always an atom.
 * The standard library checks the ranges that it passes to sub, blit and fill. */
#include "values.h"

static inline bool is_float(value v) { return Is_block(v) && Tag_val(v) == Double_tag; }

/* The caller stores every field before it allocates again. */
static inline value new_array(size_t size, unsigned tag, const char *function) {
    if (size == 0) return Atom(0);
    if (size > Max_wosize) return ml_invalid_argument(function);
    if (size > Max_allocated_words) return ml_raise(Exception(Out_of_memory));
    return passlab_alloc_raw(size, tag);
}

static inline void fill_words(value array, size_t first, size_t count, value word) {
    typedef value pair __attribute__((vector_size(2 * sizeof(value)), aligned(sizeof(value))));
    value *field = &Field(array, first), *end = field + count;
    for (; end - field >= 4; field += 4) {
        *(pair *)field = (pair){word, word};
        *(pair *)(field + 2) = (pair){word, word};
    }
    while (field < end) *field++ = word;
}

static inline value bits_of(double number) {
    value bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static inline value filled_array(size_t size, unsigned tag, value word, const char *function) {
    value array = new_array(size, tag, function);
    if (array != RAISED) fill_words(array, 0, size, word);
    return array;
}

PRIMITIVE value caml_array_make(value size, value element) {
    if (is_float(element))
        return filled_array(Long_val(size), Double_array_tag, Field(element, 0), "Array.make");
    return filled_array(Long_val(size), 0, element, "Array.make");
}

PRIMITIVE value caml_make_vect(value size, value element) { return caml_array_make(size, element); }

PRIMITIVE value caml_floatarray_make_unboxed(intptr_t size, double element) {
    return filled_array(size, Double_array_tag, bits_of(element), "Array.make");
}

PRIMITIVE value caml_floatarray_create(value size) {
    return new_array(Long_val(size), Double_array_tag, "Float.Array.create");
}

PRIMITIVE value caml_array_create_float(value size) { return caml_floatarray_create(size); }

/* An array literal whose element type was unknown: flattened if it turns out to hold floats. */
PRIMITIVE value caml_make_array(value literal) {
    size_t size = Wosize_val(literal);
    if (size == 0 || !is_float(Field(literal, 0))) return literal;
    value array = passlab_alloc_raw(size, Double_array_tag);
    for (size_t i = 0; i < size; i++) Field(array, i) = Field(Field(literal, i), 0);
    return array;
}

PRIMITIVE value caml_array_sub(value array, value first, value count) {
    if (Long_val(count) == 0) return Atom(Tag_val(array));
    return ml_block(Tag_val(array), Long_val(count), &Field(array, Long_val(first)));
}

PRIMITIVE value caml_floatarray_sub(value array, value first, value count) {
    return caml_array_sub(array, first, count);
}

/* Copies the whole of `array` to `field`, and returns the field after the copy. */
static inline value *copy_to(value *field, value array) {
    return mempcpy(field, (void *)array, Wosize_val(array) * sizeof(value));
}

PRIMITIVE value caml_array_append(value front, value back) {
    unsigned tag = Tag_val(Wosize_val(front) > 0 ? front : back);
    value array = new_array(Wosize_val(front) + Wosize_val(back), tag, "Array.concat");
    if (array != RAISED) copy_to(copy_to(&Field(array, 0), front), back);
    return array;
}

PRIMITIVE value caml_floatarray_append(value front, value back) {
    return caml_array_append(front, back);
}

PRIMITIVE value caml_array_concat(value arrays) {
    size_t size = 0;
    unsigned tag = 0;
    for (value cell = arrays; cell != Val_emptylist; cell = Field(cell, 1)) {
        size += Wosize_val(Field(cell, 0));
        if (Tag_val(Field(cell, 0)) == Double_array_tag) tag = Double_array_tag;
    }
    value array = new_array(size, tag, "Array.concat");
    if (array == RAISED) return RAISED;
    value *field = &Field(array, 0);
    for (value cell = arrays; cell != Val_emptylist; cell = Field(cell, 1))
        field = copy_to(field, Field(cell, 0));
    return array;
}

PRIMITIVE value caml_floatarray_blit(value source, value from, value target, value to,
                                     value count) {
    memmove(&Field(target, Long_val(to)), &Field(source, Long_val(from)),
            Long_val(count) * sizeof(value));
    return Val_unit;
}

PRIMITIVE value caml_array_blit(value source, value from, value target, value to, value count) {
    if (Long_val(count) == 0) return Val_unit;
    caml_floatarray_blit(source, from, target, to, count);
    if (Tag_val(target) != Double_array_tag) passlab_wrote(target, Long_val(to), Long_val(count));
    return Val_unit;
}

PRIMITIVE value caml_array_fill(value array, value first, value count, value element) {
    if (Long_val(count) == 0) return Val_unit;
    bool flat = Tag_val(array) == Double_array_tag;
    fill_words(array, Long_val(first), Long_val(count), flat ? Field(element, 0) : element);
    if (!flat && Is_block(element)) passlab_wrote(array, Long_val(first), Long_val(count));
    return Val_unit;
}

PRIMITIVE value caml_floatarray_fill_unboxed(value array, intptr_t first, intptr_t count,
                                             double element) {
    fill_words(array, first, count, bits_of(element));
    return Val_unit;
}

PRIMITIVE value caml_floatarray_get(value array, value index) {
    if ((size_t)Long_val(index) >= Wosize_val(array))
        return ml_invalid_argument("index out of bounds");
    return ml_box_float(Double_field(array, Long_val(index)));
}

PRIMITIVE value caml_floatarray_set(value array, value index, value element) {
    if ((size_t)Long_val(index) >= Wosize_val(array))
        return ml_invalid_argument("index out of bounds");
    Double_field(array, Long_val(index)) = Double_val(element);
    return Val_unit;
}
