/* Runs a program, and samples where it and its descendants are: sampler OUTPUT PROGRAM ARGUMENT...
 *
 * It stops them with ptrace, which needs no privilege, counter or change to the program. Each line
 * of OUTPUT has the CPU nanoseconds since that task's last sample, its whereabouts, and an offset in
 * a file. A line of the kind 'r' has the time that no sample covers. The last has only the elapsed
 * nanoseconds in which every task slept. It ends as the program did.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "stopped.h"

enum { MEAN_PERIOD_NS = 200000, CANNOT_SAMPLE = 125, CANNOT_START = 127 };

struct mapping {
    unsigned long start, end, offset;
    struct mapping *next;
    char path[];
};

static struct task {
    pid_t id;
    int state_file, time_file;
    bool is_asked; /* to stop */
    long long counted_ns;
    struct mapping *mappings;
    struct task *next;
} *tasks;

static FILE *output;
static long long sampled_ns, asleep_ns;
static int unseen = 1; /* tasks that were made, and have not yet had a core */

static void fail(const char *what) {
    fprintf(stderr, "passlab's sampler: %s: %s\n", what, strerror(errno));
    exit(CANNOT_SAMPLE);
}

static void *allocate(size_t bytes) {
    void *memory = calloc(1, bytes);
    if (!memory) fail("calloc");
    return memory;
}

static long long now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static int open_of(pid_t id, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", id, id, name);
    int file = open(path, O_RDONLY);
    if (file < 0) fail(path);
    return file;
}

static const char *contents(int file) {
    static char text[128];
    ssize_t length = pread(file, text, sizeof text - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    return text;
}

static struct task *task_of(pid_t id) {
    for (struct task *task = tasks; task; task = task->next)
        if (task->id == id) return task;
    struct task *task = allocate(sizeof *task);
    *task = (struct task){.id = id, .next = tasks};
    task->state_file = open_of(id, "stat");
    task->time_file = open_of(id, "schedstat");
    unseen--;
    return tasks = task;
}

static void forget_mappings(struct task *task) {
    for (struct mapping *gone; (gone = task->mappings); free(gone)) task->mappings = gone->next;
}

static void forget(pid_t id) {
    struct task **place = &tasks;
    while (*place && (*place)->id != id) place = &(*place)->next;
    struct task *gone = *place;
    if (!gone) return;
    *place = gone->next;
    forget_mappings(gone);
    close(gone->state_file);
    close(gone->time_file);
    free(gone);
}

static void read_mappings(struct task *task) {
    FILE *listing = fdopen(open_of(task->id, "maps"), "r");
    char *line = NULL, access[5];
    size_t room = 0;
    forget_mappings(task);
    while (listing && getline(&line, &room, listing) > 0) {
        unsigned long start, end, offset;
        int path = 0;
        sscanf(line, "%lx-%lx %4s %lx %*s %*s %n", &start, &end, access, &offset, &path);
        if (!path || access[2] != 'x') continue;
        struct mapping *mapping = allocate(sizeof *mapping + strlen(line + path) + 1);
        *mapping = (struct mapping){start, end, offset, task->mappings};
        memcpy(mapping->path, line + path, strcspn(line + path, "\n"));
        task->mappings = mapping;
    }
    free(line);
    if (listing) fclose(listing);
}

static const struct mapping *mapping_of(const struct task *task, unsigned long address) {
    const struct mapping *mapping = task->mappings;
    while (mapping && (address < mapping->start || address >= mapping->end)) mapping = mapping->next;
    return mapping;
}

static long long spent_ns(struct task *task) {
    long long before = task->counted_ns;
    task->counted_ns = atoll(contents(task->time_file));
    return task->counted_ns > before ? task->counted_ns - before : 0;
}

static void sample(struct task *task) {
    unsigned long address;
    enum whereabouts where = stopped_at(task->id, &address);
    if (where == GONE) return;
    if (!mapping_of(task, address)) read_mappings(task);
    const struct mapping *in = mapping_of(task, address);
    long long weight = spent_ns(task);
    sampled_ns += weight;
    fprintf(output, "%lld %c %lu %s\n", weight, where, in ? address - in->start + in->offset : 0,
            in ? in->path : "");
}

static void resume(struct task *task, int status) {
    int event = status >> 16, number = WSTOPSIG(status);
    if (event == PTRACE_EVENT_STOP && number == SIGTRAP && task->is_asked) sample(task);
    if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE)
        unseen++;
    if (event == PTRACE_EVENT_EXEC) {
        forget_mappings(task);
        spent_ns(task);
    }
    task->is_asked = false; /* a stop of any kind answers the request */
    if (event == PTRACE_EVENT_STOP && number != SIGTRAP)
        ptrace(PTRACE_LISTEN, task->id, 0, 0); /* it was stopped by a signal, and stays so */
    else
        ptrace(PTRACE_CONT, task->id, 0, (long)(event ? 0 : number));
}

/* One that sleeps is left alone, since its system call might fail if it were interrupted.
 * Tells whether all do. One that waits for a core does not. */
static bool ask_to_stop(void) {
    bool all_sleep = tasks && unseen <= 0;
    for (struct task *task = tasks; task; task = task->next) {
        const char *after_name = task->is_asked ? NULL : strrchr(contents(task->state_file), ')');
        if (after_name && after_name[2] == 'R')
            task->is_asked = !ptrace(PTRACE_INTERRUPT, task->id, 0, 0);
        all_sleep &= after_name && strchr("SDZ", after_name[2]);
    }
    return all_sleep;
}

/* Gives the program's status. The periods vary, so that no loop keeps in step with them. */
static int follow(pid_t program, const sigset_t *changes) {
    int ended = 0, status;
    for (long long due = 0, looked = now_ns();;) {
        pid_t id;
        while ((id = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
            if (WIFSTOPPED(status)) resume(task_of(id), status);
            else forget(id);
            if (!WIFSTOPPED(status) && id == program) ended = status;
        }
        if (id < 0) return ended;
        long long left = due - now_ns();
        if (left > 0) {
            sigtimedwait(changes, NULL, &(struct timespec){0, left});
        } else {
            long long before = looked;
            looked = now_ns();
            if (ask_to_stop()) asleep_ns += looked - before;
            due = now_ns() + MEAN_PERIOD_NS / 2 + rand() % MEAN_PERIOD_NS;
        }
    }
}

/* Since Linux 6.12 a short slice lets us wake at once on a core that the program is using. */
static void ask_for_prompt_turns(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline, period;
    } wanted = {.size = sizeof wanted, .nice = getpriority(PRIO_PROCESS, 0), .slice_ns = 100000};
    syscall(SYS_sched_setattr, 0, &wanted, 0);
    prctl(PR_SET_TIMERSLACK, 1000);
}

static pid_t start(char **argv) {
    int gate[2];
    char nothing;
    if (pipe2(gate, O_CLOEXEC)) fail("pipe");
    pid_t program = fork();
    if (program < 0) fail("fork");
    if (program == 0) {
        close(gate[1]);
        if (read(gate[0], &nothing, 1) == 1) execvp(argv[0], argv);
        _exit(CANNOT_START);
    }
    long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                   PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
    if (ptrace(PTRACE_SEIZE, program, 0, options)) fail("ptrace");
    if (write(gate[1], "", 1) < 0) fail("write");
    return program;
}

int main(int argc, char **argv) {
    if (argc < 3) return CANNOT_SAMPLE;
    pid_t program = start(argv + 2);
    if (!(output = fopen(argv[1], "w"))) fail(argv[1]);
    sigset_t changes;
    sigemptyset(&changes);
    sigaddset(&changes, SIGCHLD);
    sigprocmask(SIG_BLOCK, &changes, NULL);
    ask_for_prompt_turns();
    srand((unsigned)now_ns());
    int status = follow(program, &changes);

    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    long long used_ns = (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000000000LL +
                        (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1000LL;
    fprintf(output, "%lld r 0 \n%lld\n", used_ns > sampled_ns ? used_ns - sampled_ns : 0, asleep_ns);
    if (fclose(output)) fail(argv[1]);
    if (WIFSIGNALED(status)) raise(WTERMSIG(status));
    return WEXITSTATUS(status);
}
