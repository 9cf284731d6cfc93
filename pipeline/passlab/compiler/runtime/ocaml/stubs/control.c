/* How C stubs raise and call back: caml/fail.h and callback.h. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "../values.h"

_Noreturn void caml_raise(value exception) {
    ml_raise(exception);
    passlab_fail(EXIT_USAGE, "C code raised an exception from a custom operation or under noalloc");
}

_Noreturn void caml_fatal_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("Fatal error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    abort();
}

value caml_alloc_2(unsigned tag, value first, value second);

value caml_exception_constant(value constructor) { return constructor; }
value caml_exception_with_arg(value constructor, value a) { return caml_alloc_2(0, constructor, a); }

value caml_exception_with_args(value constructor, int count, const value *arguments) {
    value words[3 + count]; /* a frame of roots */
    struct passlab_frame *frame = (struct passlab_frame *)words;
    *frame = (struct passlab_frame){(1 + count) << 2 | FRAME_ESCAPES, passlab_top_frame};
    words[2] = constructor;
    memcpy(words + 3, arguments, count * sizeof(value));
    passlab_top_frame = frame;
    value exception = ml_block(0, 1 + count, words + 2);
    passlab_top_frame = frame->previous;
    return exception;
}

value caml_exception_with_string(value constructor, const char *text) {
    PASSLAB_ROOTS(&constructor);
    return caml_exception_with_arg(constructor, ml_copy_string(text));
}

/* Each exception has one function that makes it and one that raises it. */
#define PREDEFINED(maker, raiser, parameter, expression) \
    value caml_exception_##maker(parameter) { return expression; } \
    _Noreturn void caml_##raiser(parameter) { caml_raise(expression); }
#define CONSTANT(name, constructor) PREDEFINED(name, raise_##name, void, Exception(constructor))
#define WITH_TEXT(maker, raiser, constructor) \
    PREDEFINED(maker, raiser, const char *a, caml_exception_with_string(Exception(constructor), a))
#define WITH_VALUE(maker, raiser, constructor) \
    PREDEFINED(maker, raiser, value a, caml_exception_with_arg(Exception(constructor), a))

CONSTANT(out_of_memory, Out_of_memory)
CONSTANT(stack_overflow, Stack_overflow)
CONSTANT(end_of_file, End_of_file)
CONSTANT(zero_divide, Division_by_zero)
CONSTANT(not_found, Not_found)
CONSTANT(sys_blocked_io, Sys_blocked_io)
WITH_TEXT(failure, failwith, Failure)
WITH_TEXT(invalid_argument, invalid_argument, Invalid_argument)
WITH_VALUE(failure_value, failwith_value, Failure)
WITH_VALUE(invalid_argument_value, invalid_argument_value, Invalid_argument)
WITH_VALUE(sys_error, raise_sys_error, Sys_error)
PREDEFINED(array_bound_error, array_bound_error, void,
           caml_exception_invalid_argument("index out of bounds"))

_Noreturn void caml_raise_constant(value constructor) { caml_raise(constructor); }

_Noreturn void caml_raise_with_arg(value constructor, value argument) {
    caml_raise(caml_exception_with_arg(constructor, argument));
}

_Noreturn void caml_raise_with_args(value constructor, int count, const value *arguments) {
    caml_raise(caml_exception_with_args(constructor, count, arguments));
}

_Noreturn void caml_raise_with_string(value constructor, const char *text) {
    caml_raise(caml_exception_with_string(constructor, text));
}

struct result {
    int is_exception;
    value data;
};

struct result caml_callbackN_res(value closure, int count, const value *arguments) {
    value result = ml_call_back(closure, count, arguments);
    return (struct result){result == RAISED, result == RAISED ? passlab_exception : result};
}

value caml_callbackN_exn(value closure, int count, const value *arguments) {
    value result = ml_call_back(closure, count, arguments);
    return result == RAISED ? passlab_exception | 2 : result;
}

value caml_callbackN(value closure, int count, const value *arguments) {
    value result = ml_call_back(closure, count, arguments);
    if (result == RAISED) caml_raise(passlab_exception);
    return result;
}

#define CALLBACKS(type, manner)                                       \
    type caml_callback##manner(value f, value a) {                    \
        return caml_callbackN##manner(f, 1, &a);                      \
    }                                                                 \
    type caml_callback2##manner(value f, value a, value b) {          \
        return caml_callbackN##manner(f, 2, (value[]){a, b});         \
    }                                                                 \
    type caml_callback3##manner(value f, value a, value b, value c) { \
        return caml_callbackN##manner(f, 3, (value[]){a, b, c});      \
    }

CALLBACKS(value, )
CALLBACKS(value, _exn)
CALLBACKS(struct result, _res)
