/* The predefined exceptions, as static blocks, and the ways in which primitives raise them. */
#include <errno.h>

#include "values.h"

/* The name's size counts its terminating zero, which the padding replaces or follows. */
#define NAME_WORDS(name) ((sizeof #name + sizeof(value) - 1) / sizeof(value))
#define PREDEFINED(name, id)                                                                    \
    static const struct {                                                                       \
        header_t header;                                                                        \
        char text[NAME_WORDS(name) * sizeof(value) - 1] __attribute__((nonstring));             \
        char padding;                                                                           \
    } name_of_##name = {Static_header(NAME_WORDS(name), String_tag), #name,                     \
                        NAME_WORDS(name) * sizeof(value) - sizeof #name};                       \
    const struct predefined_exception caml_exn_##name = {Static_header(2, Object_tag),          \
                                                         (value)name_of_##name.text, Val_long(id)}

PREDEFINED(Out_of_memory, -1);
PREDEFINED(Sys_error, -2);
PREDEFINED(Failure, -3);
PREDEFINED(Invalid_argument, -4);
PREDEFINED(End_of_file, -5);
PREDEFINED(Division_by_zero, -6);
PREDEFINED(Not_found, -7);
PREDEFINED(Match_failure, -8);
PREDEFINED(Stack_overflow, -9);
PREDEFINED(Sys_blocked_io, -10);
PREDEFINED(Assert_failure, -11);
PREDEFINED(Undefined_recursive_module, -12);

value ml_raise(value exception) {
    passlab_exception = exception;
    if (ml_in_stub()) ml_leave_stub();
    return RAISED;
}

static value raise_with(value constructor, value argument) {
    PASSLAB_ROOTS(&argument);
    return ml_raise(ML_BLOCK(0, constructor, argument));
}

value ml_failwith(const char *message) {
    return raise_with(Exception(Failure), ml_copy_string(message));
}

value ml_invalid_argument(const char *message) {
    return raise_with(Exception(Invalid_argument), ml_copy_string(message));
}

static value sys_error_about(const char *subject, size_t length) {
    const char *reason = strerror(errno);
    value message = ml_new_string(length + 2 + strlen(reason));
    stpcpy(stpcpy(mempcpy(String_val(message), subject, length), ": "), reason);
    return raise_with(Exception(Sys_error), message);
}

value ml_sys_error(const char *subject) {
    if (subject) return sys_error_about(subject, strlen(subject));
    return raise_with(Exception(Sys_error), ml_copy_string(strerror(errno)));
}

value ml_path_error(value path) { return sys_error_about(String_val(path), ml_length(path)); }
