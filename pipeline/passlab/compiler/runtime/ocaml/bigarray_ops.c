/* A Bigarray's custom operations. Its order, its hash and its marshalled bytes are OCaml's.
 * They treat the elements as a row of scalars, in which a complex number is two. */
#include <stdlib.h>

#include "bigarray.h"
#include "hash.h"
#include "marshal.h"

enum { HASHED_BYTES = 256, HASHED_WORDS = 64, LONG_DIMENSION = 0xFFFF };

static size_t scalar_bytes(const struct caml_ba_array *array) {
    enum element_kind kind = ml_element_kind(array);
    return ml_element_bytes(array) >> (kind == BA_COMPLEX32 || kind == BA_COMPLEX64);
}

static size_t scalar_count(const struct caml_ba_array *array) {
    return caml_ba_byte_size(array) / scalar_bytes(array);
}

/* These kinds are narrower on 32 bits, and are hashed and written so as to agree with that. */
static bool holds_words(const struct caml_ba_array *array) {
    return ml_element_kind(array) == BA_INT || ml_element_kind(array) == BA_NATIVEINT;
}

static inline int order_integers(int64_t left, int64_t right) {
    return (left > right) - (left < right);
}

static inline int order_floats(double left, double right) {
    if (!__builtin_isunordered(left, right)) return (left > right) - (left < right);
    ml_state.compare_unordered = 1;
    return (left == left) - (right == right);
}

static inline int order_halves(uint16_t left, uint16_t right) {
    return order_floats(caml_double_of_float16(left), caml_double_of_float16(right));
}

static int order_elements(const struct caml_ba_array *left, const struct caml_ba_array *right) {
    size_t count = scalar_count(left);
    int order = 0;
#define ORDER_BY(function, type)                                                        \
    for (size_t i = 0; order == 0 && i < count; i++)                                    \
        order = function(((const type *)left->data)[i], ((const type *)right->data)[i]); \
    return order
    switch (ml_element_kind(left)) {
        case BA_FLOAT16: ORDER_BY(order_halves, uint16_t);
        case BA_FLOAT32:
        case BA_COMPLEX32: ORDER_BY(order_floats, float);
        case BA_FLOAT64:
        case BA_COMPLEX64: ORDER_BY(order_floats, double);
        case BA_CHAR:
        case BA_UINT8: return order_integers(memcmp(left->data, right->data, count), 0);
        case BA_SINT8: ORDER_BY(order_integers, int8_t);
        case BA_SINT16: ORDER_BY(order_integers, int16_t);
        case BA_UINT16: ORDER_BY(order_integers, uint16_t);
        case BA_INT32: ORDER_BY(order_integers, int32_t);
        default: ORDER_BY(order_integers, int64_t);
    }
#undef ORDER_BY
}

/* The greater kind, layout or rank comes first. */
int caml_ba_compare(value left_block, value right_block) {
    const struct caml_ba_array *left = Bigarray(left_block), *right = Bigarray(right_block);
    const int type = BA_KIND | BA_FORTRAN;
    int order = (int)((right->flags & type) - (left->flags & type));
    if (order == 0) order = (int)(right->num_dims - left->num_dims);
    for (intptr_t i = 0; order == 0 && i < left->num_dims; i++)
        order = order_integers(left->dim[i], right->dim[i]);
    return order != 0 ? order : order_elements(left, right);
}

static uint32_t mix_half(uint32_t hash, uint16_t bits) {
    unsigned magnitude = bits & 0x7FFF;
    return caml_hash_mix_uint32(hash, magnitude > 0x7C00 ? 0x7C01 : magnitude == 0 ? 0 : bits);
}

static uint32_t hash_bytes(const char *bytes, size_t count) {
    uint32_t hash = 0;
    for (size_t at = 0; at < count; at += sizeof(uint32_t)) {
        uint32_t word = 0;
        if (count - at >= sizeof word) memcpy(&word, bytes + at, sizeof word);
        else memcpy(&word, bytes + at, count - at);
        hash = caml_hash_mix_uint32(hash, word);
    }
    return hash;
}

intptr_t caml_ba_hash(value block) {
    const struct caml_ba_array *array = Bigarray(block);
    size_t limit = holds_words(array) ? HASHED_WORDS * sizeof(value) : HASHED_BYTES;
    size_t bytes = caml_ba_byte_size(array) < limit ? caml_ba_byte_size(array) : limit;
    uint32_t hash = 0;
#define HASH_BY(function, type)                                \
    for (size_t i = 0; i < bytes / sizeof(type); i++)          \
        hash = function(hash, ((const type *)array->data)[i]); \
    return hash
    switch (ml_element_kind(array)) {
        case BA_FLOAT16: HASH_BY(mix_half, uint16_t);
        case BA_FLOAT32:
        case BA_COMPLEX32: HASH_BY(caml_hash_mix_float, float);
        case BA_FLOAT64:
        case BA_COMPLEX64: HASH_BY(caml_hash_mix_double, double);
        case BA_INT:
        case BA_NATIVEINT: HASH_BY(caml_hash_mix_intnat, intptr_t);
        default: return hash_bytes(array->data, bytes);
    }
#undef HASH_BY
}

static bool fits_32_bits(const struct caml_ba_array *array, size_t count) {
    const int64_t *words = array->data;
    int64_t bound = (int64_t)1 << (ml_element_kind(array) == BA_INT ? 30 : 31);
    for (size_t i = 0; i < count; i++)
        if (words[i] < -bound || words[i] >= bound) return false;
    return true;
}

void caml_ba_serialize(value block, uintptr_t *bytes_32, uintptr_t *bytes_64) {
    const struct caml_ba_array *array = Bigarray(block);
    *bytes_64 = ml_descriptor_bytes(array->num_dims);
    *bytes_32 = *bytes_64 / 2;
    caml_serialize_int_4((int32_t)array->num_dims);
    caml_serialize_int_4(array->flags & (BA_KIND | BA_FORTRAN));
    for (intptr_t i = 0; i < array->num_dims; i++) {
        bool is_long = array->dim[i] >= LONG_DIMENSION;
        caml_serialize_int_2(is_long ? LONG_DIMENSION : (int)array->dim[i]);
        if (is_long) caml_serialize_int_8(array->dim[i]);
    }

    size_t count = scalar_count(array), width = scalar_bytes(array);
    bool narrowed = holds_words(array) && fits_32_bits(array, count);
    if (holds_words(array)) caml_serialize_int_1(!narrowed);
    if (narrowed)
        for (size_t i = 0; i < count; i++) caml_serialize_int_4(((const int64_t *)array->data)[i]);
    else if (width == 1) caml_serialize_block_1(array->data, count);
    else if (width == 2) caml_serialize_block_2(array->data, count);
    else if (width == 4) caml_serialize_block_4(array->data, count);
    else caml_serialize_block_8(array->data, count);
}

/* Returns the bytes that the elements need. */
static size_t deserialize_shape(struct caml_ba_array *array) {
    array->num_dims = caml_deserialize_uint_4();
    if (array->num_dims > MAX_DIMENSIONS)
        caml_deserialize_error("input_value: wrong number of bigarray dimensions");
    array->flags = (caml_deserialize_uint_4() & (BA_KIND | BA_FORTRAN)) | BA_MANAGED;
    array->proxy = NULL;
    for (intptr_t i = 0; i < array->num_dims; i++) {
        array->dim[i] = caml_deserialize_uint_2();
        if (array->dim[i] == LONG_DIMENSION) array->dim[i] = caml_deserialize_sint_8();
    }
    if (ml_element_kind(array) >= BA_KINDS)
        caml_deserialize_error("input_value: bad bigarray kind");
    size_t bytes;
    if (!ml_bigarray_bytes((int)array->flags, array->num_dims, array->dim, &bytes))
        caml_deserialize_error("input_value: size overflow for bigarray");
    return bytes;
}

uintptr_t caml_ba_deserialize(void *target) {
    struct caml_ba_array *array = target;
    size_t bytes = deserialize_shape(array);
    size_t count = scalar_count(array), width = scalar_bytes(array);
    bool narrowed = holds_words(array) && caml_deserialize_uint_1() == 0;
    ml_expect(ml_reader, count, narrowed ? 4 : width); /* so that nothing stops after malloc */
    ml_make_room_outside(bytes);
    array->data = malloc(bytes);
    if (!array->data) caml_deserialize_error("input_value: out of memory for bigarray");

    if (narrowed)
        for (size_t i = 0; i < count; i++) ((int64_t *)array->data)[i] = caml_deserialize_sint_4();
    else if (width == 1) caml_deserialize_block_1(array->data, count);
    else if (width == 2) caml_deserialize_block_2(array->data, count);
    else if (width == 4) caml_deserialize_block_4(array->data, count);
    else caml_deserialize_block_8(array->data, count);
    return ml_descriptor_bytes(array->num_dims);
}

const struct custom_operations caml_ba_ops = {
    .identifier = "_bigarr02",
    .finalize = caml_ba_finalize,
    .compare = caml_ba_compare,
    .hash = caml_ba_hash,
    .serialize = caml_ba_serialize,
    .deserialize = caml_ba_deserialize,
};
