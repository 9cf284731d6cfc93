/* Runs one program under caps on time, memory and output, and prints what it cost as JSON.
 *
 *   launcher PARENT CORES SECONDS LINGER MEMORY OUTPUT UNIT TASKS STDIN STDOUT STDERR PROGRAM [ARG]...
 *
 * CORES is a list with commas, or empty for any. UNIT is the monitoring unit that counts
 * instructions: 0 for the usual one, -1 for none. TASKS is 1 to watch for work done in parallel,
 * which disturbs timing. The commands of children left running follow the JSON on a second line.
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

enum {
    PARENT = 1, CORES, SECONDS, LINGER, MEMORY, OUTPUT, UNIT, TASKS, STDIN, STDOUT, STDERR, PROGRAM
};
enum { POLL_NS = 50 * 1000 * 1000, QUICK_POLL_NS = 2 * 1000 * 1000, CANNOT_START = 127 };
enum { PF_EXITING = 4, MOST_PROCESSES = 4096, LONGEST_LINGER_S = 10 };

struct run {
    double seconds, linger;
    long long memory, output;
    bool watch_tasks;
    int streams[3];
    pid_t child;
    double start, end;
    int status;
    double cpu_s, parallel_s;
    long long peak;
    char left_running[200];
};

struct process {
    pid_t pid, parent;
    char state;
    unsigned flags;
    long threads;
    double cpu_s;
    long long resident;
    bool has_child;
};

static struct process family[MOST_PROCESSES];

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

static ssize_t read_about(pid_t pid, const char *name, char *text, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    if (file >= 0) close(file);
    if (length < 0) length = 0;
    text[length] = 0;
    return length;
}

/* False if the process has gone. */
static bool describe(pid_t pid, struct process *it) {
    char text[1024];
    long long user, system;
    *it = (struct process){.pid = pid};
    read_about(pid, "stat", text, sizeof text);
    const char *fields = strrchr(text, ')'); /* The name before it may hold anything. */
    const char *format = ") %c %d %*s %*s %*s %*s %u %*s %*s %*s %*s %lld %lld"
                         " %*s %*s %*s %*s %ld %*s %*s %*s %lld";
    if (!fields || sscanf(fields, format, &it->state, &it->parent, &it->flags, &user, &system,
                          &it->threads, &it->resident) != 7)
        return false;
    it->cpu_s = (double)(user + system) / (double)sysconf(_SC_CLK_TCK);
    it->resident *= sysconf(_SC_PAGESIZE);
    return true;
}

static bool is_ending(const struct process *it) {
    return it->threads <= 1 && (it->state == 'Z' || it->flags & PF_EXITING);
}

/* Fills `family` with the descendants that are not ending, and returns their number. */
static int find_family(void) {
    int count = 0, ours = 0;
    pid_t self = getpid();
    DIR *proc = opendir("/proc");
    if (!proc) return 0;
    for (pid_t pid; count < MOST_PROCESSES && (pid = next_process(proc));) {
        /* Kernel threads have no session, and no descendant is in that of our parent. */
        pid_t session = getsid(pid);
        if (pid == self || session <= 0 || session == getsid(getppid())) continue;
        count += describe(pid, &family[count]) && !is_ending(&family[count]);
    }
    closedir(proc);
    /* Move to the front our children, then theirs, and so on. */
    for (int parent = -1; parent < ours; parent++)
        for (int other = ours; other < count; other++)
            if (family[other].parent == (parent < 0 ? self : family[parent].pid)) {
                struct process child = family[other];
                family[other] = family[ours];
                family[ours++] = child;
                if (parent >= 0) family[parent].has_child = true;
            }
    return ours;
}

/* Threads, and processes other than those that only wait for a child, as a shell does. Neither
 * count falls when other work keeps the cores busy. */
static long workers(void) {
    long total = 0;
    for (int i = find_family() - 1; i >= 0; i--) {
        bool waits = family[i].has_child && (family[i].state != 'R' || family[i].cpu_s == 0);
        total += family[i].threads - waits;
    }
    return total;
}

/* Resident memory is polled because runtimes reserve far more address space than they touch. */
static long long resident_bytes(const struct run *run) {
    long long total = 0;
    struct process it;
    pid_t self = getpid();
    DIR *proc = opendir("/proc");
    if (!proc) return 0;
    for (pid_t pid; (pid = next_process(proc));) {
        bool ours = pid == run->child || (pid != self && getsid(pid) == self);
        if (ours && describe(pid, &it)) total += it.resident;
    }
    closedir(proc);
    return total;
}

/* Killing a child hands its own children to us, so repeat until there are none. */
static void end_descendants(void) {
    pid_t self = getpid(), reaped;
    struct process it;
    while ((reaped = waitpid(-1, NULL, WNOHANG)) >= 0) {
        if (reaped > 0) continue;
        DIR *proc = opendir("/proc");
        if (!proc) return;
        for (pid_t pid; (pid = next_process(proc));)
            if (describe(pid, &it) && it.parent == self) kill(pid, SIGKILL);
        closedir(proc);
        usleep(1000);
    }
}

/* The counter is off in this process, and each child's copy starts when that child calls exec. */
static int open_counter(uint64_t unit) {
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = EVENT_TYPE,
        .config = unit << 32 | EVENT_CONFIG,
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

static void start(struct run *run, char *cores, char **argv) {
    cpu_set_t allowed, chosen;
    CPU_ZERO(&chosen);
    for (char *core; (core = strsep(&cores, ",")) && *core;) CPU_SET(atoi(core), &chosen);
    bool confined = CPU_COUNT(&chosen) > 0;
    if (confined && (sched_getaffinity(0, sizeof allowed, &allowed) ||
                     sched_setaffinity(0, sizeof chosen, &chosen)))
        fail("cannot pin to the core");
    run->start = now();
    run->child = fork();
    if (run->child < 0) fail("fork");
    if (run->child == 0) become_program(run, argv);
    if (confined) sched_setaffinity(0, sizeof allowed, &allowed);
}

static bool wrote_too_much(const struct run *run) {
    struct stat file;
    for (int stream = 1; stream < 3; stream++)
        if (fstat(run->streams[stream], &file) == 0 && file.st_size > run->output) return true;
    return false;
}

/* Like wait4, and adds what the process cost to the run. */
static pid_t reap(struct run *run, pid_t pid, int *status, int options) {
    struct rusage usage;
    pid_t reaped = wait4(pid, status, options, &usage);
    if (reaped > 0) {
        run->cpu_s += seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
        if (usage.ru_maxrss * 1024LL > run->peak) run->peak = usage.ru_maxrss * 1024LL;
    }
    return reaped;
}

static bool has_children(struct run *run) {
    pid_t reaped;
    while ((reaped = reap(run, -1, NULL, WNOHANG)) > 0) continue;
    return reaped == 0;
}

static void name_children(struct run *run, int count) {
    for (int i = 0; i < count; i++) {
        char command[sizeof run->left_running];
        if (family[i].has_child) continue;
        ssize_t length = read_about(family[i].pid, "cmdline", command, sizeof command);
        if (!length) length = read_about(family[i].pid, "comm", command, sizeof command);
        for (ssize_t at = 0; at < length - 1; at++)
            if (!command[at]) command[at] = ' ';
        size_t used = strlen(run->left_running);
        if (used + 3 >= sizeof run->left_running) return;
        if (used) strcat(run->left_running, "; ");
        strncat(run->left_running, command, sizeof run->left_running - used - 3);
    }
}

/* Children may be ending as the program does, so they get a moment, and the run lasts until they
 * have. The moment passes while they compute or sleep, not while they wait for a core or exit. */
static const char *await_children(struct run *run, const sigset_t *signals) {
    const struct timespec poll = {0, QUICK_POLL_NS};
    double ended = run->end, spent = 0, cpu_before = -1;
    while (has_children(run)) {
        int count = find_family();
        double cpu = 0, before = run->end;
        bool asleep = count > 0;
        for (int i = 0; i < count; i++) {
            cpu += family[i].cpu_s;
            asleep &= family[i].state != 'R' && family[i].state != 'D';
        }
        if ((count && spent > run->linger) || run->end - ended > LONGEST_LINGER_S + run->linger) {
            name_children(run, count);
            return "left-child";
        }
        int number = sigtimedwait(signals, NULL, &poll);
        if (number > 0 && number != SIGCHLD) return "interrupted";
        run->end = now();
        if (asleep) spent += run->end - before;
        if (cpu_before >= 0 && cpu > cpu_before) spent += cpu - cpu_before;
        cpu_before = cpu;
    }
    return NULL;
}

/* Returns when the program ends or must be ended, with the reason in the second case. */
static const char *watch(struct run *run, const sigset_t *signals) {
    const struct timespec poll = {0, run->watch_tasks ? QUICK_POLL_NS : POLL_NS};
    for (bool several = false;;) {
        int number = sigtimedwait(signals, NULL, &poll);
        if (number > 0 && number != SIGCHLD) return "interrupted";
        bool ended = reap(run, run->child, &run->status, WNOHANG) == run->child;
        double before = run->end;
        run->end = now();
        if (ended) break;
        if (run->watch_tasks) {
            bool still = several;
            several = workers() > 1;
            if (still && several) run->parallel_s += run->end - before;
        }
        const char *reason = run->end - run->start > run->seconds ? "timeout"
                             : wrote_too_much(run)                ? "output-limit"
                             : resident_bytes(run) > run->memory  ? "memory-limit"
                                                                  : NULL;
        if (reason) {
            kill(-run->child, SIGKILL);
            kill(run->child, SIGKILL);
            reap(run, run->child, &run->status, 0);
            return reason;
        }
    }
    const char *reason = await_children(run, signals);
    if (reason) return reason;
    bool file_too_large = WIFSIGNALED(run->status) && WTERMSIG(run->status) == SIGXFSZ;
    if (file_too_large || wrote_too_much(run)) return "output-limit";
    return run->peak > run->memory ? "memory-limit" : "";
}

/* Tasks too brief to be seen together still add up to more CPU time than has passed. */
static bool was_parallel(const struct run *run) {
    double wall_s = run->end - run->start, moment_s = 2e-9 * QUICK_POLL_NS;
    return run->parallel_s > moment_s + 0.05 * wall_s || run->cpu_s > moment_s + 1.1 * wall_s;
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
        .linger = atof(argv[LINGER]),
        .watch_tasks = atoi(argv[TASKS]),
        .memory = atoll(argv[MEMORY]),
        .output = atoll(argv[OUTPUT]),
        .streams = {open_stream(argv[STDIN], O_RDONLY),
                    open_stream(argv[STDOUT], O_WRONLY | O_CREAT | O_TRUNC),
                    open_stream(argv[STDERR], O_WRONLY | O_CREAT | O_TRUNC)},
    };
    int unit = atoi(argv[UNIT]), counter = unit < 0 ? -1 : open_counter((uint64_t)unit);
    start(&run, argv[CORES], argv + PROGRAM);
    const char *stopped = watch(&run, &signals);
    end_descendants();
    printf("{\"stopped\": \"%s\", \"status\": %d, \"wall_s\": %.9f, \"cpu_s\": %.6f, "
           "\"max_rss_bytes\": %lld, \"instructions\": %llu, \"parallel\": %s}\n%s\n",
           stopped, WIFSIGNALED(run.status) ? -WTERMSIG(run.status) : WEXITSTATUS(run.status),
           run.end - run.start, run.cpu_s, run.peak, read_counter(counter),
           was_parallel(&run) ? "true" : "false", run.left_running);
    return 0;
}
