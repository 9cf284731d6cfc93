/* Runs one program under caps on time, memory and output, and prints what it cost as JSON.
 *
 * The arguments are those of the enumeration below. CORES is a list with commas, or empty for any.
 * UNIT is the monitoring unit that has the counters: 0 for the usual one, -1 for none. TASKS is 1
 * to watch for work done in parallel, which disturbs timing. TURN to STAGE are as in `struct turns`,
 * and FIRST is 1 for the launcher that begins. The commands of children left running follow the
 * JSON on a second line.
 *
 * It is small because a child's peak memory starts from that of the process that forked it.
 * No descendant outlives it: it adopts orphans, has a session of its own so that a signal to the
 * caller's group cannot kill it first, and is told by the kernel when PARENT dies.
 */
#include "launcher.h"
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    PARENT = 1, CORES, SECONDS, LINGER, MEMORY, OUTPUT, UNIT, TASKS, STDIN, STDOUT, STDERR,
    TURN, FROM, TO, FOLDER, STAGE, FIRST, PROGRAM
};
enum { CANNOT_START = 127, LONGEST_LINGER_S = 10 };
static const double POLL_S = 0.05, QUICK_POLL_S = 0.002;

struct run {
    double seconds, linger;
    long long memory, output;
    bool watch_tasks;
    int streams[3];
    struct turns turns;
    pid_t child;
    double start, end;
    int status;
    double cpu_s, parallel_s;
    long long peak;
    long switches;
    bool company;
    char left_running[200];
};

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

static void become_program(const struct run *run, char **argv) {
    struct rlimit output = {run->output + 1, run->output + 1}, no_core = {0, 0};
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    if (run->turns.seconds) never_preempt();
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
    if (run->turns.seconds) take_turn(&run->turns);
    run->turns.began = run->start = now();
    run->child = fork();
    if (run->child < 0) fail("fork");
    if (run->child == 0) become_program(run, argv);
    setpgid(run->child, run->child); /* It may not have run when its first turn ends. */
    if (confined && !run->turns.seconds) sched_setaffinity(0, sizeof allowed, &allowed);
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
        run->switches += usage.ru_nvcsw;
        run->company |= reaped != run->child;
        if (usage.ru_maxrss * 1024LL > run->peak) run->peak = usage.ru_maxrss * 1024LL;
    }
    return reaped;
}

static bool has_children(struct run *run) {
    pid_t reaped;
    while ((reaped = reap(run, -1, NULL, WNOHANG)) > 0) continue;
    return reaped == 0;
}

/* Children may be ending as the program does, so they get a moment, and the run lasts until they
 * have. The moment passes while they compute or sleep, not while they wait for a core or exit. */
static const char *await_children(struct run *run, const sigset_t *signals) {
    const struct timespec poll = {0, (long)(QUICK_POLL_S * 1e9)};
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
            name_family(count, run->left_running, sizeof run->left_running);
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

/* Lets the program run for about `seconds` of its own, or to its end. In turns it is then stopped. */
static enum state advance(struct run *run, double seconds, const sigset_t *signals) {
    struct turns *turns = &run->turns;
    if (!turns->seconds) return await_child(run->child, seconds, false, signals);
    for (double until = turns->own_s + seconds;;) {
        if (turns->taken) next_turn(turns, run->child);
        enum state state = finish_turn(turns, run->child, signals);
        if (state == ENDED || state == INTERRUPTED || turns->own_s >= until) return state;
    }
}

/* Returns when the program ends or must be ended, with the reason in the second case. */
static const char *watch(struct run *run, const sigset_t *signals) {
    for (bool several = false;;) {
        enum state state = advance(run, run->watch_tasks ? QUICK_POLL_S : POLL_S, signals);
        if (state == INTERRUPTED) return "interrupted";
        double before = run->end;
        run->end = now();
        if (run->turns.seconds) run->start = run->end - run->turns.own_s;
        if (state == ENDED) break;
        if (run->watch_tasks) {
            bool still = several;
            run->company |= several = workers() > 1;
            if (still && several) run->parallel_s += run->end - before;
        }
        const char *reason = run->end - run->start > run->seconds       ? "timeout"
                             : wrote_too_much(run)                      ? "output-limit"
                             : resident_bytes(run->child) > run->memory ? "memory-limit"
                                                                        : NULL;
        if (reason) {
            kill(-run->child, SIGKILL);
            kill(run->child, SIGKILL);
            reap(run, run->child, &run->status, 0);
            return reason;
        }
    }
    run->company |= had_company(run->child);
    reap(run, run->child, &run->status, 0);
    if (run->turns.seconds) kill(-run->child, SIGCONT);
    const char *reason = await_children(run, signals);
    if (reason) return reason;
    bool file_too_large = WIFSIGNALED(run->status) && WTERMSIG(run->status) == SIGXFSZ;
    if (file_too_large || wrote_too_much(run)) return "output-limit";
    return run->peak > run->memory ? "memory-limit" : "";
}

/* Tasks too brief to be seen together still add up to more CPU time than has passed. */
static bool was_parallel(const struct run *run) {
    double wall_s = run->end - run->start, moment_s = 2 * QUICK_POLL_S;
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
    sigset_t blocked = signals;
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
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
        .turns = {.seconds = atof(argv[TURN]), .from = atoi(argv[FROM]), .to = atoi(argv[TO]),
                  .folder = argv[FOLDER], .stage = argv[STAGE]},
    };
    if (atoi(argv[UNIT]) >= 0) open_counters(atoi(argv[UNIT]));
    if (run.turns.seconds) {
        fcntl(run.turns.from, F_SETFD, FD_CLOEXEC);
        fcntl(run.turns.to, F_SETFD, FD_CLOEXEC);
        /* The first turn waits for this, so that it meets no launcher that is still starting. */
        if (!atoi(argv[FIRST]) && write(run.turns.to, "", 1) < 0) fail("cannot pass the turn");
    }
    start(&run, argv[CORES], argv + PROGRAM);
    const char *stopped = watch(&run, &signals);
    end_descendants();
    if (run.turns.seconds) leave_turns(&run.turns);
    /* It gave up the core at each stop and at its end, without waiting for anything. */
    long waits = run.switches - (run.turns.seconds ? run.turns.taken : 1);
    printf("{\"stopped\": \"%s\", \"status\": %d, \"wall_s\": %.9f, \"cpu_s\": %.6f, "
           "\"max_rss_bytes\": %lld, \"waits\": %ld, \"company\": %s, \"parallel\": %s, ",
           stopped, WIFSIGNALED(run.status) ? -WTERMSIG(run.status) : WEXITSTATUS(run.status),
           run.end - run.start, run.cpu_s, run.peak, waits > 0 ? waits : 0,
           run.company ? "true" : "false", was_parallel(&run) ? "true" : "false");
    print_counters();
    printf("}\n%s\n", run.left_running);
    return 0;
}
