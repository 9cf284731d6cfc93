/* Start-up and failure: the program's own stack, and the ways in which the runtime gives up. */
#include "internal.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define STACK_BYTES ((size_t)2 << 30)
#define GUARD_BYTES ((size_t)1 << 20)
#define SHALLOW_STACK_BYTES ((size_t)1 << 20)

struct passlab_frame *passlab_top_frame;
value passlab_exception;
value passlab_args[1024];
void (*passlab_on_stack_overflow)(void);
void (*passlab_pending)(void);
struct passlab_keeper *passlab_keepers;
struct passlab_list *passlab_watched;

static struct passlab_stack first_stack;
struct passlab_stack *passlab_stack = &first_stack;
char *passlab_stack_limit;

static char *guard;

int passlab_call_on_stack(int (*body)(void), void *top); /* switch_stack.S */

void passlab_fail(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("passlab: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(status);
}

void passlab_out_of_heap(size_t words) {
    if (passlab_options.heap_bytes)
        passlab_fail(PASSLAB_EXIT_OUT_OF_HEAP,
                     "out of heap: no room for %zu more words in %ju bytes; "
                     "raise heap= in PASSLAB_GC",
                     words, (uintmax_t)passlab_options.heap_bytes);
    passlab_fail(PASSLAB_EXIT_OUT_OF_HEAP, "out of heap: no memory for %zu more words", words);
}

void *passlab_reserve(size_t bytes) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

size_t passlab_affordable(size_t wanted, unsigned share) {
    struct rlimit space, data;
    if (getrlimit(RLIMIT_AS, &space) || getrlimit(RLIMIT_DATA, &data)) return wanted;
    return MIN(wanted, MIN(space.rlim_cur, data.rlim_cur) / share);
}

void passlab_grow_list(struct passlab_list *list) {
    list->capacity = MAX(2 * list->capacity, 1024);
    list->items = realloc(list->items, list->capacity * sizeof *list->items);
    if (!list->items) passlab_out_of_heap(list->capacity);
}

void passlab_add_keeper(struct passlab_keeper *keeper) {
    struct passlab_keeper **place = &passlab_keepers;
    while (*place && *place != keeper) place = &(*place)->next;
    *place = keeper;
}

static void on_fault(int number, siginfo_t *fault, void *context) {
    (void)context;
    if ((uintptr_t)fault->si_addr - (uintptr_t)guard < GUARD_BYTES) {
        if (passlab_on_stack_overflow) passlab_on_stack_overflow();
        passlab_fail(EXIT_USAGE, "stack overflow");
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_overflow(void) {
    static char signal_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, NULL);
}

/* Returns the top of a new stack. Only deep recursion reaches the part with huge pages. */
static char *make_stack(void) {
    size_t bytes = passlab_affordable(STACK_BYTES, 4) & -GUARD_BYTES;
    while (bytes > 2 * GUARD_BYTES && !(guard = passlab_reserve(bytes))) bytes /= 2;
    if (!guard || mprotect(guard, GUARD_BYTES, PROT_NONE))
        passlab_fail(PASSLAB_EXIT_OUT_OF_HEAP, "no memory for the program's stack");
    madvise(guard, bytes - SHALLOW_STACK_BYTES, MADV_HUGEPAGE);
    madvise(guard + bytes - SHALLOW_STACK_BYTES, SHALLOW_STACK_BYTES, MADV_NOHUGEPAGE);
    passlab_stack_limit = guard + GUARD_BYTES + STACK_SLACK_BYTES;
    return guard + bytes;
}

int passlab_run(int (*body)(void)) {
    if (guard) passlab_fail(EXIT_USAGE, "passlab_run was called twice");
    passlab_read_options();
    char *top = make_stack();
    catch_overflow();
    passlab_start_collector(top);
    passlab_start_stats();
    return passlab_call_on_stack(body, top);
}
