/* Stubs as people write them, against OCaml's own headers. */
#include <caml/alloc.h>
#include <caml/bigarray.h>
#include <caml/callback.h>
#include <caml/custom.h>
#include <caml/fail.h>
#include <caml/intext.h>
#include <caml/memory.h>
#include <stdlib.h>

value pairs(value count) {
    CAMLparam1(count);
    CAMLlocal3(list, cell, pair);
    list = Val_emptylist;
    for (long i = 0; i < Long_val(count); i++) {
        pair = caml_alloc_tuple(3);
        Store_field(pair, 0, caml_alloc_sprintf("n%ld", i));
        Store_field(pair, 1, caml_copy_double(i / 2.));
        Store_field(pair, 2, caml_alloc_some(caml_copy_int64(-i)));
        cell = caml_alloc_small(2, 0);
        Field(cell, 0) = pair;
        Field(cell, 1) = list;
        list = cell;
    }
    CAMLreturn(list);
}

static value plain = Val_unit, generational = Val_unit;

value keep(value first, value second) {
    if (plain == Val_unit) {
        caml_register_global_root(&plain);
        caml_register_generational_global_root(&generational);
    }
    plain = first;
    caml_modify_generational_global_root(&generational, second);
    return Val_unit;
}

value kept(value unit) { return (void)unit, caml_alloc_2(0, plain, generational); }

value store(value array, value index) {
    CAMLparam2(array, index);
    Store_field(array, Long_val(index), caml_copy_string("stored"));
    CAMLreturn(Val_unit);
}

value throw(value which) {
    CAMLparam1(which);
    CAMLlocal1(text);
    text = caml_copy_string("text");
    if (which == Val_int(0)) caml_failwith("failed");
    if (which == Val_int(1)) caml_raise_not_found();
    if (which == Val_int(2)) caml_raise_with_args(*caml_named_value("mine"), 2, (value[]){text, which});
    CAMLreturn(caml_hash_variant("Returned"));
}

double root(double x) {
    if (x < 0) caml_invalid_argument("root");
    return x / 2;
}

value nine(value a, value b, value c, value d, value e, value f, value g, value h, value i) {
    return caml_alloc_9(0, a, b, c, d, e, f, g, h, i);
}

value twice(value f, value x) {
    CAMLparam2(f, x);
    CAMLlocal1(once);
    once = caml_callback2(f, x, x);
    CAMLreturn(caml_callback2(f, once, x));
}

value guarded(value f) {
    value result = caml_callback_exn(f, Val_unit);
    return Is_exception_result(result) ? caml_alloc_some(Extract_exception(result)) : Val_none;
}

/* The C library lies between the stub and its callback, and keeps no frame pointers. */
static int by_callback(const void *left, const void *right) {
    value order = *caml_named_value("order");
    return Int_val(caml_callback2(order, *(const value *)left, *(const value *)right));
}

value sorted(value unit) {
    value numbers[] = {Val_int(3), Val_int(20), Val_int(100)};
    qsort(numbers, 3, sizeof(value), by_callback);
    return (void)unit, caml_alloc_3(0, numbers[0], numbers[1], numbers[2]);
}

#define Number(v) (*(long *)Data_custom_val(v))
static long alive;
static void finalize(value v) { (void)v, alive--; }
static int compare(value a, value b) { return (Number(a) > Number(b)) - (Number(a) < Number(b)); }
static intnat hash(value v) { return Number(v) * 7; }

static void serialize(value v, uintnat *bytes_32, uintnat *bytes_64) {
    caml_serialize_int_8(Number(v));
    *bytes_32 = *bytes_64 = 8;
}

static uintnat deserialize(void *data) {
    *(long *)data = caml_deserialize_sint_8();
    alive++;
    return 8;
}

static struct custom_operations operations = {"number",  finalize,    compare, hash,
                                              serialize, deserialize, NULL,    NULL};

value number(value n) {
    static int registered;
    if (!registered++) caml_register_custom_operations(&operations);
    value block = caml_alloc_custom_mem(&operations, sizeof(long), 1 << 20);
    Number(block) = Long_val(n);
    alive++;
    return block;
}

intnat numbers_alive(value unit) { return (void)unit, alive; }

value squares(value count) {
    value array = caml_ba_alloc_dims(CAML_BA_INT32 | CAML_BA_C_LAYOUT, 1, NULL, Long_val(count));
    for (int i = 0; i < Long_val(count); i++) ((int32_t *)Caml_ba_data_val(array))[i] = i * i;
    return array;
}
