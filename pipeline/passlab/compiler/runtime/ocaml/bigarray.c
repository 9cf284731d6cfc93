/* Makes Bigarrays and views of them, and tells their shapes. Elements are freed when the last
 * array that shares them dies. */
#include "bigarray.h"

#include <stdarg.h>
#include <stdlib.h>

const int caml_ba_element_size[BA_KINDS] = {
    [BA_FLOAT16] = 2, [BA_FLOAT32] = 4, [BA_FLOAT64] = 8, [BA_COMPLEX32] = 8, [BA_COMPLEX64] = 16,
    [BA_CHAR] = 1,    [BA_SINT8] = 1,   [BA_UINT8] = 1,   [BA_SINT16] = 2,    [BA_UINT16] = 2,
    [BA_INT32] = 4,   [BA_INT64] = 8,   [BA_INT] = 8,     [BA_NATIVEINT] = 8};

static size_t product(const intptr_t *dimensions, size_t rank) {
    size_t count = 1;
    for (size_t i = 0; i < rank; i++) count *= dimensions[i];
    return count;
}

uintptr_t caml_ba_num_elts(const struct caml_ba_array *array) {
    return product(array->dim, array->num_dims);
}

uintptr_t caml_ba_byte_size(const struct caml_ba_array *array) {
    return caml_ba_num_elts(array) * ml_element_bytes(array);
}

bool ml_bigarray_bytes(int flags, size_t rank, const intptr_t *dimensions, size_t *bytes) {
    size_t count = 1;
    for (size_t i = 0; i < rank; i++)
        if (__builtin_mul_overflow(count, (size_t)dimensions[i], &count)) return false;
    return !__builtin_mul_overflow(count, caml_ba_element_size[flags & BA_KIND], bytes);
}

/* Elements count as outside the heap once: for their array, then for the views that outlive it. */
void caml_ba_finalize(value block) {
    struct caml_ba_array *array = Bigarray(block);
    struct caml_ba_proxy *proxy = array->proxy;
    if (!(array->flags & BA_MANAGED)) return;
    if (!proxy) {
        free(array->data);
    } else if (--proxy->references == 0) {
        ml_count_outside(-(intptr_t)proxy->bytes);
        free(proxy->data);
        free(proxy);
    } else if (!(array->flags & BA_VIEW) && proxy->bytes == 0) {
        proxy->bytes = caml_ba_byte_size(array);
        ml_count_outside(proxy->bytes);
    }
}

static value describe(const struct custom_operations *operations, int flags, size_t rank,
                      void *data, const intptr_t *dimensions) {
    value block = ml_new_custom(operations, ml_descriptor_bytes(rank));
    *Bigarray(block) = (struct caml_ba_array){.data = data, .num_dims = rank, .flags = flags};
    memcpy(Bigarray(block)->dim, dimensions, rank * sizeof *dimensions);
    return block;
}

value caml_ba_alloc(int flags, int rank, void *data, const intptr_t *dimensions) {
    intptr_t shape[MAX_DIMENSIONS]; /* a stub's dimensions may lie in a block that has no root */
    memcpy(shape, dimensions, rank * sizeof *shape);
    size_t bytes;
    if (!ml_bigarray_bytes(flags, rank, shape, &bytes)) return ml_raise(Exception(Out_of_memory));
    if (!data) flags |= BA_MANAGED;
    size_t owned = (flags & (BA_MANAGED | BA_VIEW)) == BA_MANAGED ? bytes : 0;
    if (owned > 0) ml_make_room_outside(owned);
    if (!data && !(data = malloc(bytes)) && bytes > 0) return ml_raise(Exception(Out_of_memory));
    value block = describe(&caml_ba_ops, flags, rank, data, shape);
    ml_finalize_custom(block, owned);
    return block;
}

value caml_ba_alloc_dims(int flags, int rank, void *data, ...) {
    intptr_t shape[MAX_DIMENSIONS];
    va_list arguments;
    va_start(arguments, data);
    for (int i = 0; i < rank; i++) shape[i] = va_arg(arguments, intptr_t);
    va_end(arguments);
    return caml_ba_alloc(flags, rank, data, shape);
}

/* False if a dimension is negative. */
static bool read_shape(value dimensions, intptr_t *shape) {
    for (size_t i = 0; i < Wosize_val(dimensions); i++)
        if ((shape[i] = Long_val(Field(dimensions, i))) < 0) return false;
    return true;
}

static int layout_flag(value layout) { return Long_val(layout) ? BA_FORTRAN : 0; }

PRIMITIVE value caml_ba_create(value kind, value layout, value dimensions) {
    intptr_t shape[MAX_DIMENSIONS];
    size_t rank = Wosize_val(dimensions);
    if (rank > MAX_DIMENSIONS)
        return ml_invalid_argument("Bigarray.create: bad number of dimensions");
    if (!read_shape(dimensions, shape))
        return ml_invalid_argument("Bigarray.create: negative dimension");
    return caml_ba_alloc((int)Long_val(kind) | layout_flag(layout), (int)rank, NULL, shape);
}

/* Views. */

/* It has its parent's operations, since a mapped file has its own way to let the elements go. */
static value view(value parent, int flags, size_t rank, void *data, const intptr_t *shape) {
    const struct custom_operations *operations = Custom_ops_val(parent);
    value block = describe(operations, flags | BA_VIEW, rank, data, shape);
    struct caml_ba_array *whole = Bigarray(parent);
    if (flags & (BA_MANAGED | BA_MAPPED)) {
        if (!whole->proxy) {
            size_t mapped_bytes = flags & BA_MAPPED ? caml_ba_byte_size(whole) : 0;
            whole->proxy = ml_resize(NULL, sizeof *whole->proxy);
            *whole->proxy = (struct caml_ba_proxy){1, whole->data, mapped_bytes};
        }
        whole->proxy->references++;
        Bigarray(block)->proxy = whole->proxy;
    }
    if (operations->finalize) ml_finalize_custom(block, 0);
    return block;
}

PRIMITIVE value caml_ba_sub(value block, value start, value length) {
    const struct caml_ba_array *array = Bigarray(block);
    bool fortran = array->flags & BA_FORTRAN;
    size_t rank = array->num_dims, axis = fortran ? rank - 1 : 0;
    intptr_t first = Long_val(start) - fortran, count = Long_val(length), shape[MAX_DIMENSIONS];
    if (rank == 0 || first < 0 || count < 0 || first + count > array->dim[axis])
        return ml_invalid_argument("Bigarray.sub: bad sub-array");
    memcpy(shape, array->dim, rank * sizeof *shape);
    shape[axis] = count;
    size_t stride = product(array->dim + !fortran, rank - 1) * ml_element_bytes(array);
    return view(block, array->flags, rank, (char *)array->data + first * stride, shape);
}

/* The given indices are the first in C's layout and the last in Fortran's. */
PRIMITIVE value caml_ba_slice(value block, value given) {
    const struct caml_ba_array *array = Bigarray(block);
    bool fortran = array->flags & BA_FORTRAN;
    size_t rank = array->num_dims, fixed = Wosize_val(given);
    if (fixed > rank) return ml_invalid_argument("Bigarray.slice: too many indices");
    value indices[MAX_DIMENSIONS];
    for (size_t i = 0; i < rank; i++) indices[i] = Val_long(fortran);
    memcpy(indices + (fortran ? rank - fixed : 0), &Field(given, 0), fixed * sizeof(value));
    void *data;
    if (!ml_locate(array, indices, rank, &data)) return ml_out_of_bounds();
    return view(block, array->flags, rank - fixed, data, array->dim + (fortran ? 0 : fixed));
}

PRIMITIVE value caml_ba_change_layout(value block, value layout) {
    const struct caml_ba_array *array = Bigarray(block);
    if ((array->flags & BA_FORTRAN) == layout_flag(layout)) return block;
    intptr_t shape[MAX_DIMENSIONS];
    size_t rank = array->num_dims;
    for (size_t i = 0; i < rank; i++) shape[i] = array->dim[rank - 1 - i];
    return view(block, array->flags ^ BA_FORTRAN, rank, array->data, shape);
}

PRIMITIVE value caml_ba_reshape(value block, value dimensions) {
    const struct caml_ba_array *array = Bigarray(block);
    intptr_t shape[MAX_DIMENSIONS];
    size_t rank = Wosize_val(dimensions), bytes;
    if (rank > MAX_DIMENSIONS)
        return ml_invalid_argument("Bigarray.reshape: bad number of dimensions");
    if (!read_shape(dimensions, shape))
        return ml_invalid_argument("Bigarray.reshape: negative dimension");
    if (product(shape, rank) != caml_ba_num_elts(array))
        return ml_invalid_argument("Bigarray.reshape: size mismatch");
    if (!ml_bigarray_bytes(array->flags, rank, shape, &bytes))
        return ml_raise(Exception(Out_of_memory));
    return view(block, array->flags, rank, array->data, shape);
}

/* Shapes. */

PRIMITIVE value caml_ba_kind(value block) { return Val_long(ml_element_kind(Bigarray(block))); }
PRIMITIVE value caml_ba_num_dims(value block) { return Val_long(Bigarray(block)->num_dims); }

PRIMITIVE value caml_ba_layout(value block) {
    return Val_bool(Bigarray(block)->flags & BA_FORTRAN);
}

PRIMITIVE value caml_ba_dim(value block, value axis) {
    if ((size_t)Long_val(axis) >= (size_t)Bigarray(block)->num_dims)
        return ml_invalid_argument("Bigarray.dim");
    return Val_long(Bigarray(block)->dim[Long_val(axis)]);
}

PRIMITIVE value caml_ba_dim_1(value block) { return caml_ba_dim(block, Val_long(0)); }
PRIMITIVE value caml_ba_dim_2(value block) { return caml_ba_dim(block, Val_long(1)); }
PRIMITIVE value caml_ba_dim_3(value block) { return caml_ba_dim(block, Val_long(2)); }
