/* Runs one program under caps on time, memory and output, and prints what it cost as JSON.
 *
 *   launcher PARENT CPU SECONDS MEMORY OUTPUT COUNT STDIN STDOUT STDERR PROGRAM [ARGUMENT]...
 *
 * It is small because a child's peak memory starts from that of the process that forked it.
 * No descendant outlives it: it adopts orphans, has a session of its own so that a signal to the
 * caller's group cannot kill it first, and is told by the kernel when PARENT dies.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Tests on machines without hardware counters count a software event through the same code. */
#ifndef EVENT_TYPE
#define EVENT_TYPE PERF_TYPE_HARDWARE
#define EVENT_CONFIG PERF_COUNT_HW_INSTRUCTIONS
#endif

enum { PARENT = 1, CPU, SECONDS, MEMORY, OUTPUT, COUNT, STDIN, STDOUT, STDERR, PROGRAM };
enum { POLL_NS = 50 * 1000 * 1000, CANNOT_START = 127 };

struct run {
    double seconds;
    long long memory, output;
    int streams[3];
    pid_t child;
    double start, end;
    int status;
    struct rusage usage;
};

static void fail(const char *what) {
    fprintf(stderr, "%s: %s\n", what, strerror(errno));
    exit(2);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

static pid_t next_process(DIR *proc) {
    for (struct dirent *entry; (entry = readdir(proc));) {
        pid_t pid = atoi(entry->d_name);
        if (pid > 0) return pid;
    }
    return 0;
}

/* False if the process has gone. */
static bool describe(pid_t pid, pid_t *parent, long long *resident) {
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    if (length <= 0) return false;
    text[length] = 0;
    const char *fields = strrchr(text, ')'); /* The name before it may hold anything. */
    const char *format = ") %*s %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s"
                         " %*s %*s %*s %*s %*s %*s %*s %*s %*s %lld";
    if (!fields || sscanf(fields, format, parent, resident) != 2) return false;
    *resident *= sysconf(_SC_PAGESIZE);
    return true;
}

/* Resident memory is polled because runtimes reserve far more address space than they touch. */
static long long resident_bytes(const struct run *run) {
    long long total = 0, resident;
    pid_t self = getpid(), parent;
    DIR *proc = opendir("/proc");
    if (!proc) return 0;
    for (pid_t pid; (pid = next_process(proc));) {
        bool ours = pid == run->child || (pid != self && getsid(pid) == self);
        if (ours && describe(pid, &parent, &resident)) total += resident;
    }
    closedir(proc);
    return total;
}

/* Killing a child hands its own children to us, so repeat until there are none. */
static void end_descendants(void) {
    pid_t self = getpid(), parent, reaped;
    long long resident;
    while ((reaped = waitpid(-1, NULL, WNOHANG)) >= 0) {
        if (reaped > 0) continue;
        DIR *proc = opendir("/proc");
        if (!proc) return;
        for (pid_t pid; (pid = next_process(proc));)
            if (describe(pid, &parent, &resident) && parent == self) kill(pid, SIGKILL);
        closedir(proc);
        usleep(1000);
    }
}

/* The counter is off in this process, and each child's copy starts when that child calls exec. */
static int open_counter(void) {
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = EVENT_TYPE,
        .config = EVENT_CONFIG,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .inherit = 1,
        .enable_on_exec = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    return (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Zero unless the counter ran throughout: a shared one would give only an estimate. */
static unsigned long long read_counter(int counter) {
    struct { uint64_t value, enabled, running; } count;
    if (counter < 0 || read(counter, &count, sizeof count) != sizeof count) return 0;
    return count.enabled == count.running ? count.value : 0;
}

static void become_program(const struct run *run, char **argv) {
    struct rlimit output = {run->output + 1, run->output + 1}, no_core = {0, 0};
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    setrlimit(RLIMIT_FSIZE, &output);
    setrlimit(RLIMIT_CORE, &no_core);
    for (int stream = 0; stream < 3; stream++) dup2(run->streams[stream], stream);
    execvp(argv[0], argv);
    dprintf(2, "%s: %s\n", argv[0], strerror(errno));
    _exit(CANNOT_START);
}

static void start(struct run *run, int cpu, char **argv) {
    cpu_set_t allowed, one;
    if (cpu >= 0) {
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        if (sched_getaffinity(0, sizeof allowed, &allowed) || sched_setaffinity(0, sizeof one, &one))
            fail("cannot pin to the core");
    }
    run->start = now();
    run->child = fork();
    if (run->child < 0) fail("fork");
    if (run->child == 0) become_program(run, argv);
    if (cpu >= 0) sched_setaffinity(0, sizeof allowed, &allowed);
}

static bool wrote_too_much(const struct run *run) {
    struct stat file;
    for (int stream = 1; stream < 3; stream++)
        if (fstat(run->streams[stream], &file) == 0 && file.st_size > run->output) return true;
    return false;
}

/* Returns when the program ends or must be ended, with the reason in the second case. */
static const char *watch(struct run *run, const sigset_t *signals) {
    const struct timespec poll = {0, POLL_NS};
    for (;;) {
        int number = sigtimedwait(signals, NULL, &poll);
        bool ended = wait4(run->child, &run->status, WNOHANG, &run->usage) == run->child;
        run->end = now();
        if (ended) break;
        const char *reason = number > 0 && number != SIGCHLD        ? "interrupted"
                             : run->end - run->start > run->seconds ? "timeout"
                             : wrote_too_much(run)                  ? "output-limit"
                             : resident_bytes(run) > run->memory    ? "memory-limit"
                                                                    : NULL;
        if (reason) {
            kill(-run->child, SIGKILL);
            kill(run->child, SIGKILL);
            wait4(run->child, &run->status, 0, &run->usage);
            return reason;
        }
    }
    bool file_too_large = WIFSIGNALED(run->status) && WTERMSIG(run->status) == SIGXFSZ;
    if (file_too_large || wrote_too_much(run)) return "output-limit";
    return run->usage.ru_maxrss * 1024LL > run->memory ? "memory-limit" : "";
}

static int open_stream(const char *path, int flags) {
    int file = open(path, flags | O_CLOEXEC, 0644);
    if (file < 0) fail(path);
    return file;
}

int main(int argc, char **argv) {
    if (argc <= PROGRAM) return 2;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    if (setsid() < 0) fail("setsid");
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) || prctl(PR_SET_PDEATHSIG, SIGTERM)) fail("prctl");
    if (getppid() != atoi(argv[PARENT])) return 2; /* It died before we could ask to be told. */

    struct run run = {
        .seconds = atof(argv[SECONDS]),
        .memory = atoll(argv[MEMORY]),
        .output = atoll(argv[OUTPUT]),
        .streams = {open_stream(argv[STDIN], O_RDONLY),
                    open_stream(argv[STDOUT], O_WRONLY | O_CREAT | O_TRUNC),
                    open_stream(argv[STDERR], O_WRONLY | O_CREAT | O_TRUNC)},
    };
    int counter = atoi(argv[COUNT]) ? open_counter() : -1;
    start(&run, atoi(argv[CPU]), argv + PROGRAM);
    const char *stopped = watch(&run, &signals);
    end_descendants();
    printf("{\"stopped\": \"%s\", \"status\": %d, \"wall_s\": %.9f, \"cpu_s\": %.6f, "
           "\"max_rss_bytes\": %lld, \"instructions\": %llu}\n",
           stopped, WIFSIGNALED(run.status) ? -WTERMSIG(run.status) : WEXITSTATUS(run.status),
           run.end - run.start, seconds_of(run.usage.ru_utime) + seconds_of(run.usage.ru_stime),
           run.usage.ru_maxrss * 1024LL, read_counter(counter));
    return 0;
}
