/* What the OCaml primitives share: the layout of strings and boxed numbers, and raising.
 *
 * A primitive has the name and the native signature that the standard library declares. It starts
 * a line with PRIMITIVE, which is how the compiler knows that it exists. To raise, it stores the
 * exception in passlab_exception and returns RAISED. If a C stub called it, raising leaves both.
 */
#ifndef PASSLAB_OCAML_VALUES_H
#define PASSLAB_OCAML_VALUES_H

#include <stdbool.h>
#include <string.h>

#include "internal.h"

#define PRIMITIVE
#define UNUSED __attribute__((unused))
#define RAISED ((value)0)

#define Val_bool(condition) Val_long((condition) != 0)
#define Val_false Val_long(0)
#define Val_true Val_long(1)
#define Val_none Val_long(0)
#define Val_emptylist Val_long(0)
#define Cont_tag PASSLAB_WATCHED_TAG
#define Max_wosize (((size_t)1 << 54) - 1)
/* A terabyte. Asking for more raises Out_of_memory, where the allocator would end the process. */
#define Max_allocated_words ((size_t)1 << 37)

/* Blocks with no fields, one for each tag. */
extern const header_t caml_atoms[257];
#define Atom(tag) ((value)&caml_atoms[(tag) + 1])

/* A block that holds `count` values. The caller keeps them alive. */
value ml_block(unsigned tag, size_t count, const value *fields);
#define ML_BLOCK(tag, ...) \
    ml_block(tag, sizeof((value[]){__VA_ARGS__}) / sizeof(value), (value[]){__VA_ARGS__})

/* realloc, but the process ends if memory has run out. */
void *ml_resize(void *memory, size_t bytes);

/* Strings end in zeros and then a byte that counts those zeros, so C can read them in place. */

#define String_val(v) ((char *)(v))
#define Bytes_val(v) ((unsigned char *)(v))

static inline size_t ml_length(value string) {
    size_t last = Wosize_val(string) * sizeof(value) - 1;
    return last - Bytes_val(string)[last];
}

static inline bool ml_is_c_string(value string) {
    return strlen(String_val(string)) == ml_length(string);
}

/* Negative, zero or positive. */
static inline intptr_t ml_order_strings(value left, value right) {
    size_t left_length = ml_length(left), right_length = ml_length(right);
    size_t common = left_length < right_length ? left_length : right_length;
    if (common >= sizeof(value)) {
        int order = memcmp(String_val(left), String_val(right), common);
        if (order != 0) return order;
    } else {
        uint64_t mask = ((uint64_t)1 << (8 * common)) - 1;
        uint64_t a = __builtin_bswap64(Field(left, 0) & mask);
        uint64_t b = __builtin_bswap64(Field(right, 0) & mask);
        if (a != b) return a < b ? -1 : 1;
    }
    return (intptr_t)(left_length - right_length);
}

value ml_new_string(size_t length);
value ml_copy_bytes(const void *bytes, size_t length);
value ml_copy_string(const char *text);
value ml_sprintf(const char *format, ...);

/* An entry of the tables that ocamllex and ocamlyacc write into strings. */
static inline int ml_table_entry(value table, intptr_t index) {
    return ((const int16_t *)table)[index];
}

/* Boxed numbers. */

#define Double_val(v) (*(double *)(v))
#define Double_field(v, index) (((double *)(v))[index])

static inline value ml_box_float(double number) {
    value box = passlab_alloc_raw(1, Double_tag);
    Double_val(box) = number;
    return box;
}

/* Field 0 of a Custom_tag block points at its operations, and its data follows. They are laid out
 * as in OCaml's headers, since C stubs bring their own. */
struct custom_operations {
    const char *identifier;
    void (*finalize)(value);
    int (*compare)(value, value);
    intptr_t (*hash)(value);
    void (*serialize)(value, uintptr_t *bytes_32, uintptr_t *bytes_64);
    uintptr_t (*deserialize)(void *data);
    int (*compare_ext)(value, value); /* with an immediate */
    const struct custom_fixed_length {
        intptr_t bytes_32, bytes_64;
    } *fixed_length;
};
#define Custom_ops_val(v) ((const struct custom_operations *)Field(v, 0))
#define Custom_data(v) ((void *)&Field(v, 1))
#define Boxed_integer(v) Field(v, 1)

extern const struct custom_operations caml_int32_ops, caml_int64_ops, caml_nativeint_ops;

/* A custom block whose data is zeroed. */
value ml_new_custom(const struct custom_operations *operations, size_t bytes);
/* Run a new block's `finalize` when it dies. It holds `outside` bytes that are not in the heap. */
void ml_finalize_custom(value block, size_t outside);
/* Count bytes outside the heap that a collection may free, or that one has. */
void ml_count_outside(intptr_t bytes);
/* Collect, if that many more bytes outside the heap make it time to. */
void ml_make_room_outside(size_t bytes);
value ml_box_integer(const struct custom_operations *kind, int64_t number);
/* Operations for objects that are equal only to themselves. */
int ml_compare_addresses(value left, value right);
intptr_t ml_hash_address(value block);
#define IDENTITY_OPERATIONS(name) \
    {.identifier = name, .compare = ml_compare_addresses, .hash = ml_hash_address}

/* OCaml's Caml_state, as far as its public headers use it. */
extern struct ml_state {
    uintptr_t unused[20];
    struct ml_local_roots *local_roots;
    uintptr_t unused_too[6];
    intptr_t compare_unordered; /* set by a custom `compare` that met a nan */
    uintptr_t rest[64];
} ml_state;

/* Exceptions. The functions all return RAISED. */

struct predefined_exception {
    header_t header;
    value name, id;
};
extern const struct predefined_exception caml_exn_Out_of_memory, caml_exn_Sys_error,
    caml_exn_Failure, caml_exn_Invalid_argument, caml_exn_End_of_file, caml_exn_Division_by_zero,
    caml_exn_Not_found, caml_exn_Match_failure, caml_exn_Stack_overflow, caml_exn_Sys_blocked_io,
    caml_exn_Assert_failure, caml_exn_Undefined_recursive_module;
#define Exception(constructor) ((value)&caml_exn_##constructor.name)

value ml_raise(value exception);
value ml_failwith(const char *message);
value ml_invalid_argument(const char *message);
/* Sys_error for errno, after "SUBJECT: " unless the subject is NULL. */
value ml_sys_error(const char *subject);
/* The same about an OCaml string, which may hold zero bytes. */
value ml_path_error(value path);

/* Calling OCaml. */

/* Generated code that applies a closure. Others than a fiber's own code use `ml_call_back`. */
extern value (*ml_apply)(value closure, value argument);
/* RAISED if the closure raised. No effect passes out through this call. */
value ml_call_back(value closure, size_t count, const value *arguments);
extern size_t ml_callbacks; /* in progress on this stack */
/* What Callback.register gave that name, or null. */
const value *caml_named_value(const char *name);
/* Runs the functions of Gc.finalise that are due. Null until there is one. */
extern value (*ml_run_finalisers)(void);
/* End the program as an exception that nothing catches does. */
_Noreturn void ml_die_of(value exception);

static inline bool ml_in_stub(void) {
    return passlab_stack->foreign && !passlab_stack->foreign->callback;
}
_Noreturn void ml_leave_stub(void); /* enter_stub.S */

/* The arguments of the process, for Sys.argv. */
extern char **ml_argv;

#endif
