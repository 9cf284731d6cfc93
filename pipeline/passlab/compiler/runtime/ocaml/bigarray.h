/* Bigarrays, laid out as in caml/bigarray.h, on which compiled code and C stubs both rely.
 * The elements lie outside the heap. Arrays that share them count themselves in one proxy. */
#ifndef PASSLAB_OCAML_BIGARRAY_H
#define PASSLAB_OCAML_BIGARRAY_H

#include "values.h"

enum { MAX_DIMENSIONS = 16 };

/* In the order of Bigarray.kind. */
enum element_kind {
    BA_FLOAT32, BA_FLOAT64, BA_SINT8, BA_UINT8, BA_SINT16, BA_UINT16, BA_INT32, BA_INT64,
    BA_INT, BA_NATIVEINT, BA_COMPLEX32, BA_COMPLEX64, BA_CHAR, BA_FLOAT16, BA_KINDS
};

/* The parts of `flags`. Elements that are neither managed nor mapped belong to someone else. */
enum { BA_KIND = 0xFF, BA_FORTRAN = 0x100, BA_MANAGED = 0x200, BA_MAPPED = 0x400, BA_VIEW = 0x800 };

struct caml_ba_proxy {
    uintptr_t references;
    void *data;
    uintptr_t bytes; /* those that are mapped, or else those that only views still hold */
};

struct caml_ba_array {
    void *data;
    intptr_t num_dims, flags;
    struct caml_ba_proxy *proxy;
    intptr_t dim[];
};
#define Bigarray(v) ((struct caml_ba_array *)Custom_data(v))

extern const struct custom_operations caml_ba_ops;
extern const int caml_ba_element_size[BA_KINDS];

uintptr_t caml_ba_num_elts(const struct caml_ba_array *array);
uintptr_t caml_ba_byte_size(const struct caml_ba_array *array);
void caml_ba_finalize(value block);
/* The bytes of the elements of such an array. False if there are too many to count. */
bool ml_bigarray_bytes(int flags, size_t rank, const intptr_t *dimensions, size_t *bytes);

double caml_double_of_float16(intptr_t bits);
intptr_t caml_float16_of_double(double number);

static inline enum element_kind ml_element_kind(const struct caml_ba_array *array) {
    return array->flags & BA_KIND;
}

static inline size_t ml_element_bytes(const struct caml_ba_array *array) {
    return caml_ba_element_size[ml_element_kind(array)];
}

static inline size_t ml_descriptor_bytes(size_t rank) {
    return sizeof(struct caml_ba_array) + rank * sizeof(intptr_t);
}

/* The element that has these OCaml integers as its indices. False if it is out of bounds. */
static inline bool ml_locate(const struct caml_ba_array *array, const value *indices, size_t rank,
                             void **element) {
    bool fortran = array->flags & BA_FORTRAN;
    size_t position = 0;
    for (size_t i = 0; i < rank; i++) {
        size_t axis = fortran ? rank - 1 - i : i, index = Long_val(indices[axis]) - fortran;
        if (index >= (size_t)array->dim[axis]) return false;
        position = position * array->dim[axis] + index;
    }
    *element = (char *)array->data + position * ml_element_bytes(array);
    return true;
}

static inline value ml_out_of_bounds(void) { return ml_invalid_argument("index out of bounds"); }

#endif
