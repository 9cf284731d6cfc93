/* Reads and writes the elements of a Bigarray whose kind is known only at run time. Every access
 * is checked against the array's bounds. */
#include <math.h>

#include "bigarray.h"

/* A half-precision float has a sign, five bits of exponent and ten of fraction. */
enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7C00, HALF_NAN = 0x7E00, HALF_LEAST_NORMAL = 0x400 };
enum { EXTRA_FRACTION_BITS = 13, EXTRA_BIAS = (127 - 15) << 23 }; /* of single precision */

union single {
    float number;
    uint32_t bits;
};

PRIMITIVE double caml_double_of_float16(intptr_t bits) {
    uint32_t magnitude = bits & (HALF_SIGN - 1);
    union single wide = {.bits = (magnitude << EXTRA_FRACTION_BITS) + EXTRA_BIAS};
    if (magnitude >= HALF_INFINITY) wide.bits += EXTRA_BIAS;
    if (magnitude < HALF_LEAST_NORMAL) wide.number = (float)magnitude * 0x1p-24f;
    wide.bits |= (uint32_t)(bits & HALF_SIGN) << 16;
    return wide.number;
}

/* Rounds twice, by way of single precision, as OCaml does. Ties go to even. */
PRIMITIVE intptr_t caml_float16_of_double(double number) {
    union single wide = {.number = fabsf((float)number)};
    intptr_t sign = signbit(number) ? HALF_SIGN : 0;
    if (isnan(number)) return sign | HALF_NAN;
    if (wide.number >= 0x1p16f) return sign | HALF_INFINITY;
    if (wide.number < 0x1p-14f) return sign | lrintf(wide.number * 0x1p24f);
    uint32_t odd = wide.bits >> EXTRA_FRACTION_BITS & 1, half = 1 << (EXTRA_FRACTION_BITS - 1);
    return sign | (wide.bits - EXTRA_BIAS + half - 1 + odd) >> EXTRA_FRACTION_BITS;
}

static value box_complex(double real, double imaginary) {
    value box = passlab_alloc_raw(2, Double_array_tag);
    Double_field(box, 0) = real;
    Double_field(box, 1) = imaginary;
    return box;
}

static value load(enum element_kind kind, const void *at) {
    switch (kind) {
        case BA_FLOAT16: return ml_box_float(caml_double_of_float16(*(const uint16_t *)at));
        case BA_FLOAT32: return ml_box_float(*(const float *)at);
        case BA_FLOAT64: return ml_box_float(*(const double *)at);
        case BA_COMPLEX32: return box_complex(((const float *)at)[0], ((const float *)at)[1]);
        case BA_COMPLEX64: return box_complex(((const double *)at)[0], ((const double *)at)[1]);
        case BA_SINT8: return Val_long(*(const int8_t *)at);
        case BA_SINT16: return Val_long(*(const int16_t *)at);
        case BA_UINT16: return Val_long(*(const uint16_t *)at);
        case BA_INT: return Val_long(*(const int64_t *)at);
        case BA_INT32: return ml_box_integer(&caml_int32_ops, *(const int32_t *)at);
        case BA_INT64: return ml_box_integer(&caml_int64_ops, *(const int64_t *)at);
        case BA_NATIVEINT: return ml_box_integer(&caml_nativeint_ops, *(const int64_t *)at);
        default: return Val_long(*(const uint8_t *)at);
    }
}

static void store(enum element_kind kind, void *at, value v) {
    switch (kind) {
        case BA_FLOAT16: *(uint16_t *)at = (uint16_t)caml_float16_of_double(Double_val(v)); break;
        case BA_COMPLEX32: ((float *)at)[1] = (float)Double_field(v, 1); /* fall through */
        case BA_FLOAT32: *(float *)at = (float)Double_val(v); break;
        case BA_COMPLEX64: ((double *)at)[1] = Double_field(v, 1); /* fall through */
        case BA_FLOAT64: *(double *)at = Double_val(v); break;
        case BA_SINT16:
        case BA_UINT16: *(uint16_t *)at = (uint16_t)Long_val(v); break;
        case BA_INT: *(int64_t *)at = Long_val(v); break;
        case BA_INT32: *(int32_t *)at = (int32_t)Boxed_integer(v); break;
        case BA_INT64:
        case BA_NATIVEINT: *(int64_t *)at = Boxed_integer(v); break;
        default: *(uint8_t *)at = (uint8_t)Long_val(v);
    }
}

static inline value get(value block, const value *indices, size_t rank) {
    const struct caml_ba_array *array = Bigarray(block);
    void *element;
    if (rank != (size_t)array->num_dims)
        return ml_invalid_argument("Bigarray.get: wrong number of indices");
    if (!ml_locate(array, indices, rank, &element)) return ml_out_of_bounds();
    return load(ml_element_kind(array), element);
}

static inline value set(value block, const value *indices, size_t rank, value v) {
    const struct caml_ba_array *array = Bigarray(block);
    void *element;
    if (rank != (size_t)array->num_dims)
        return ml_invalid_argument("Bigarray.set: wrong number of indices");
    if (!ml_locate(array, indices, rank, &element)) return ml_out_of_bounds();
    store(ml_element_kind(array), element, v);
    return Val_unit;
}

PRIMITIVE value caml_ba_get_1(value block, value i) { return get(block, &i, 1); }

PRIMITIVE value caml_ba_get_2(value block, value i, value j) {
    return get(block, (value[]){i, j}, 2);
}

PRIMITIVE value caml_ba_get_3(value block, value i, value j, value k) {
    return get(block, (value[]){i, j, k}, 3);
}

PRIMITIVE value caml_ba_get_generic(value block, value indices) {
    return get(block, &Field(indices, 0), Wosize_val(indices));
}

PRIMITIVE value caml_ba_set_1(value block, value i, value v) { return set(block, &i, 1, v); }

PRIMITIVE value caml_ba_set_2(value block, value i, value j, value v) {
    return set(block, (value[]){i, j}, 2, v);
}

PRIMITIVE value caml_ba_set_3(value block, value i, value j, value k, value v) {
    return set(block, (value[]){i, j, k}, 3, v);
}

PRIMITIVE value caml_ba_set_generic(value block, value indices, value v) {
    return set(block, &Field(indices, 0), Wosize_val(indices), v);
}

/* Wider numbers in an array of bytes. */

static inline void *bytes_at(value block, value index, intptr_t count) {
    const struct caml_ba_array *array = Bigarray(block);
    if (Long_val(index) < 0 || Long_val(index) > array->dim[0] - count) return NULL;
    return (char *)array->data + Long_val(index);
}

static inline value get_wide(value block, value index, enum element_kind kind, size_t bytes) {
    const void *at = bytes_at(block, index, bytes);
    uint64_t aligned;
    return at ? load(kind, memcpy(&aligned, at, bytes)) : ml_out_of_bounds();
}

static inline value set_wide(value block, value index, int64_t number, size_t bytes) {
    void *at = bytes_at(block, index, bytes);
    if (!at) return ml_out_of_bounds();
    memcpy(at, &number, bytes);
    return Val_unit;
}

PRIMITIVE value caml_ba_uint8_get16(value block, value index) {
    return get_wide(block, index, BA_UINT16, 2);
}

PRIMITIVE value caml_ba_uint8_get32(value block, value index) {
    return get_wide(block, index, BA_INT32, 4);
}

PRIMITIVE value caml_ba_uint8_get64(value block, value index) {
    return get_wide(block, index, BA_INT64, 8);
}

PRIMITIVE value caml_ba_uint8_set16(value block, value index, value number) {
    return set_wide(block, index, Long_val(number), 2);
}

PRIMITIVE value caml_ba_uint8_set32(value block, value index, value box) {
    return set_wide(block, index, Boxed_integer(box), 4);
}

PRIMITIVE value caml_ba_uint8_set64(value block, value index, value box) {
    return set_wide(block, index, Boxed_integer(box), 8);
}

/* Whole arrays. */

PRIMITIVE value caml_ba_blit(value source, value target) {
    const struct caml_ba_array *from = Bigarray(source), *to = Bigarray(target);
    if (from->num_dims != to->num_dims ||
        memcmp(from->dim, to->dim, from->num_dims * sizeof *from->dim) != 0)
        return ml_invalid_argument("Bigarray.blit: dimension mismatch");
    memmove(to->data, from->data, caml_ba_byte_size(from));
    return Val_unit;
}

/* Repeats a pattern that holds a whole number of elements of any kind. */
PRIMITIVE value caml_ba_fill(value block, value v) {
    const struct caml_ba_array *array = Bigarray(block);
    _Alignas(double) unsigned char pattern[32];
    size_t width = ml_element_bytes(array), bytes = caml_ba_byte_size(array);
    store(ml_element_kind(array), pattern, v);
    unsigned char *next = array->data;
    if (width == 1) {
        memset(next, pattern[0], bytes);
        return Val_unit;
    }
    for (; width < sizeof pattern; width *= 2) memcpy(pattern + width, pattern, width);
    for (; bytes >= sizeof pattern; bytes -= sizeof pattern, next += sizeof pattern)
        memcpy(next, pattern, sizeof pattern);
    memcpy(next, pattern, bytes);
    return Val_unit;
}
