/* Runs an OCaml program, and ends it as OCaml does when an exception escapes: at_exit functions,
 * a message on standard error, and status 2. A stack overflow skips every handler. */
#include <setjmp.h>
#include <stdio.h>

#include "values.h"

enum { UNCAUGHT_STATUS = 2, MESSAGE_BYTES = 256 };

char **ml_argv;
static value (*run_program)(void);
static value (*apply_closure)(value closure, value argument);
static value at_exit_closure, uncaught_handler;
static sigjmp_buf after_overflow;

/* Only the two names that this file calls back are kept: no other C code can ask for one. */
PRIMITIVE value caml_register_named_value(value name, value named) {
    if (strcmp(String_val(name), "Pervasives.do_at_exit") == 0) at_exit_closure = named;
    if (strcmp(String_val(name), "Printexc.handle_uncaught_exception") == 0)
        uncaught_handler = named;
    return Val_unit;
}

static bool carries_location(value constructor) {
    return constructor == Exception(Match_failure) || constructor == Exception(Assert_failure) ||
           constructor == Exception(Undefined_recursive_module);
}

#define APPEND(message, ...) \
    snprintf(message + strlen(message), MESSAGE_BYTES - strlen(message), __VA_ARGS__)

static void describe(value exception, char *message) {
    if (Tag_val(exception) == Object_tag) {
        APPEND(message, "%s", String_val(Field(exception, 0)));
        return;
    }
    value constructor = Field(exception, 0);
    value arguments = carries_location(constructor) ? Field(exception, 1) : exception;
    size_t first = arguments == exception ? 1 : 0;
    APPEND(message, "%s(", String_val(Field(constructor, 0)));
    for (size_t i = first; i < Wosize_val(arguments); i++) {
        value argument = Field(arguments, i);
        if (i > first) APPEND(message, ", ");
        if (Is_long(argument))
            APPEND(message, "%ld", Long_val(argument));
        else if (Tag_val(argument) == String_tag)
            APPEND(message, "\"%s\"", String_val(argument));
        else
            APPEND(message, "_");
    }
    APPEND(message, ")");
}

static int report_uncaught(value exception) {
    value partial = Val_unit;
    PASSLAB_ROOTS(&exception, &partial);
    if (uncaught_handler) {
        partial = apply_closure(uncaught_handler, exception);
        if (partial != RAISED) apply_closure(partial, Val_false);
        return UNCAUGHT_STATUS;
    }
    char message[MESSAGE_BYTES] = "";
    describe(exception, message);
    if (at_exit_closure) apply_closure(at_exit_closure, Val_unit);
    fprintf(stderr, "Fatal error: exception %s\n", message);
    return UNCAUGHT_STATUS;
}

static void leave_overflowed_stack(void) { siglongjmp(after_overflow, 1); }

static int run_to_end(void) {
    passlab_add_root(&at_exit_closure);
    passlab_add_root(&uncaught_handler);
    if (sigsetjmp(after_overflow, true)) {
        passlab_on_stack_overflow = NULL; /* an at_exit function may overflow too */
        passlab_forget_stack();
        return report_uncaught(Exception(Stack_overflow));
    }
    passlab_on_stack_overflow = leave_overflowed_stack;
    return run_program() == RAISED ? report_uncaught(passlab_exception) : 0;
}

int caml_main(UNUSED int argc, char **argv, value (*run_units)(void),
              value (*apply)(value closure, value argument)) {
    ml_argv = argv;
    run_program = run_units;
    apply_closure = apply;
    return passlab_run(run_to_end);
}
