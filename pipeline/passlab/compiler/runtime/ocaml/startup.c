/* Runs an OCaml program, and ends it as OCaml does when an exception escapes: at_exit functions,
 * a message on standard error, and status 2. So does a stack overflow that no code checked for. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include "values.h"

enum { UNCAUGHT_STATUS = 2, MESSAGE_BYTES = 256 };

char **ml_argv;
static value (*run_program)(void);
static sigjmp_buf after_overflow;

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

void ml_die_of(value exception) {
    const value *handler = caml_named_value("Printexc.handle_uncaught_exception");
    const value *at_exit = caml_named_value("Pervasives.do_at_exit");
    PASSLAB_ROOTS(&exception);
    if (handler) {
        ml_call_back(*handler, 2, (value[]){exception, Val_false});
    } else {
        char message[MESSAGE_BYTES] = "";
        describe(exception, message);
        if (at_exit) ml_call_back(*at_exit, 1, (value[]){Val_unit});
        fprintf(stderr, "Fatal error: exception %s\n", message);
    }
    exit(UNCAUGHT_STATUS);
}

static void leave_overflowed_stack(void) { siglongjmp(after_overflow, 1); }

static int run_to_end(void) {
    if (sigsetjmp(after_overflow, true)) {
        passlab_on_stack_overflow = NULL; /* an at_exit function may overflow too */
        passlab_forget_stack();
        ml_state.local_roots = NULL;
        ml_die_of(Exception(Stack_overflow));
    }
    passlab_on_stack_overflow = leave_overflowed_stack;
    if (run_program() == RAISED) ml_die_of(passlab_exception);
    return 0;
}

int ml_main(UNUSED int argc, char **argv, value (*run_units)(void),
            value (*apply)(value closure, value argument)) {
    ml_argv = argv;
    run_program = run_units;
    ml_apply = apply;
    return passlab_run(run_to_end);
}
