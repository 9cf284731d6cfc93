/* Sys's view of the process: arguments, environment, commands, time, signals and exit. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "values.h"

PRIMITIVE value caml_sys_exit(value status) { exit((int)Long_val(status)); }

/* Always the same array, since a program may change it. */
PRIMITIVE value caml_sys_argv(UNUSED value unit) {
    static value arguments;
    if (arguments) return arguments;
    size_t count = 0;
    while (ml_argv[count]) count++;
    passlab_add_root(&arguments);
    arguments = passlab_alloc(count, 0);
    for (size_t i = 0; i < count; i++) passlab_write(arguments, i, ml_copy_string(ml_argv[i]));
    return arguments;
}

PRIMITIVE value caml_sys_executable_name(UNUSED value unit) {
    char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path);
    return length < 0 ? ml_copy_string(ml_argv[0]) : ml_copy_bytes(path, length);
}

PRIMITIVE value caml_sys_get_config(UNUSED value unit) {
    value system = ml_copy_string("Unix");
    PASSLAB_ROOTS(&system);
    return ML_BLOCK(0, system, Val_long(sizeof(value) * CHAR_BIT), Val_false);
}

PRIMITIVE value caml_sys_getenv(value name) {
    const char *text = ml_is_c_string(name) ? getenv(String_val(name)) : NULL;
    return text ? ml_copy_string(text) : ml_raise(Exception(Not_found));
}

PRIMITIVE value caml_sys_unsafe_getenv(value name) { return caml_sys_getenv(name); }

PRIMITIVE value caml_sys_system_command(value command) {
    errno = EINVAL;
    int status = ml_is_c_string(command) ? system(String_val(command)) : -1;
    if (status < 0) return ml_path_error(command);
    return Val_long(WIFEXITED(status) ? WEXITSTATUS(status) : 255);
}

static double seconds_used(int whom) {
    struct rusage used;
    getrusage(whom, &used);
    double user = used.ru_utime.tv_sec + used.ru_utime.tv_usec / 1e6;
    return user + used.ru_stime.tv_sec + used.ru_stime.tv_usec / 1e6;
}

PRIMITIVE double caml_sys_time_unboxed(UNUSED value unit) { return seconds_used(RUSAGE_SELF); }

PRIMITIVE value caml_sys_time_include_children(value children) {
    double theirs = children == Val_true ? seconds_used(RUSAGE_CHILDREN) : 0;
    return ml_box_float(seconds_used(RUSAGE_SELF) + theirs);
}

PRIMITIVE value caml_runtime_variant(UNUSED value unit) { return ml_copy_string(""); }

/* What stands for OCAMLRUNPARAM here. */
PRIMITIVE value caml_runtime_parameters(UNUSED value unit) {
    const char *options = getenv("PASSLAB_GC");
    return ml_copy_string(options ? options : "");
}

static value runtime_warnings = Val_false;

PRIMITIVE value caml_ml_enable_runtime_warnings(value enabled) {
    runtime_warnings = enabled;
    return Val_unit;
}

PRIMITIVE value caml_ml_runtime_warnings_enabled(UNUSED value unit) { return runtime_warnings; }

/* Compiled code has no points at which it could run an OCaml handler. Many programs install one
 * that never runs, so that is allowed, and the program is stopped only if the signal comes. */
static void refuse_signal(UNUSED int number) {
    static const char message[] =
        "passlab: a signal arrived, but Sys.Signal_handle is not supported\n";
    UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    _exit(2);
}

/* OCaml numbers the portable signals from -1 downwards. */
static const int portable[] = {
    SIGABRT, SIGALRM, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGSEGV,
    SIGTERM, SIGUSR1, SIGUSR2, SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGVTALRM,
    SIGPROF, SIGBUS, SIGPOLL, SIGSYS, SIGTRAP, SIGURG, SIGXCPU, SIGXFSZ};
enum { PORTABLE = sizeof portable / sizeof *portable };

int caml_convert_signal_number(int number) {
    return number < 0 && number >= -PORTABLE ? portable[-number - 1] : number;
}

int caml_rev_convert_signal_number(int number) {
    for (int index = 0; index < PORTABLE; index++)
        if (portable[index] == number) return -index - 1;
    return number;
}

PRIMITIVE value caml_install_signal_handler(value signal_number, value behaviour) {
    enum { DEFAULT, IGNORE };
    static value handlers;
    int number = caml_convert_signal_number((int)Long_val(signal_number));
    if (number <= 0 || number >= NSIG) return ml_invalid_argument("Sys.signal: unavailable signal");
    if (!handlers) {
        passlab_add_root(&handlers);
        handlers = passlab_alloc(NSIG, 0);
    }
    sighandler_t action = behaviour == Val_long(IGNORE) ? SIG_IGN : SIG_DFL;
    sighandler_t old_action = signal(number, Is_block(behaviour) ? refuse_signal : action);
    if (old_action == SIG_ERR) return ml_sys_error(NULL);
    value old_handler = Field(handlers, number);
    passlab_write(handlers, number, behaviour);
    if (old_action == refuse_signal) return old_handler;
    return Val_long(old_action == SIG_IGN ? IGNORE : DEFAULT);
}
