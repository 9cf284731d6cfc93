/* The launcher's descendants, as /proc shows them. */
#include "launcher.h"
#include <dirent.h>

enum { PF_EXITING = 4, MOST_PROCESSES = 4096 };

struct process family[MOST_PROCESSES];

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
static bool describe_from(pid_t pid, const char *file, struct process *it) {
    char text[1024];
    long long user, system;
    *it = (struct process){.pid = pid};
    read_about(pid, file, text, sizeof text);
    const char *fields = strrchr(text, ')'); /* The name before it may hold anything. */
    const char *format = ") %c %d %*s %*s %*s %*s %u %lld %lld %*s %*s %lld %lld"
                         " %*s %*s %*s %*s %ld %*s %*s %*s %lld";
    if (!fields || sscanf(fields, format, &it->state, &it->parent, &it->flags, &it->faults,
                          &it->faults_of_children, &user, &system, &it->threads,
                          &it->resident) != 9)
        return false;
    it->cpu_s = (double)(user + system) / (double)sysconf(_SC_CLK_TCK);
    it->resident *= sysconf(_SC_PAGESIZE);
    return true;
}

static bool describe(pid_t pid, struct process *it) { return describe_from(pid, "stat", it); }

static bool is_ending(const struct process *it) {
    return it->threads <= 1 && (it->state == 'Z' || it->flags & PF_EXITING);
}

/* Fills `family` with the descendants that are not ending, and returns their number. */
int find_family(void) {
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
long workers(void) {
    long total = 0;
    for (int i = find_family() - 1; i >= 0; i--) {
        bool waits = family[i].has_child && (family[i].state != 'R' || family[i].cpu_s == 0);
        total += family[i].threads - waits;
    }
    return total;
}

/* Resident memory is polled because runtimes reserve far more address space than they touch. */
long long resident_bytes(pid_t child) {
    long long total = 0;
    struct process it;
    pid_t self = getpid();
    DIR *proc = opendir("/proc");
    if (!proc) return 0;
    for (pid_t pid; (pid = next_process(proc));) {
        bool ours = pid == child || (pid != self && getsid(pid) == self);
        if (ours && describe(pid, &it)) total += it.resident;
    }
    closedir(proc);
    return total;
}

/* Whether a process that is not yet reaped has had threads or children. However brief they were,
 * they left page faults that are not its first thread's. */
bool had_company(pid_t child) {
    struct process whole, first;
    char own[32];
    snprintf(own, sizeof own, "task/%d/stat", child);
    if (!describe(child, &whole) || !describe_from(child, own, &first)) return false;
    return whole.threads > 1 || whole.faults_of_children || whole.faults > first.faults;
}

/* Killing a child hands its own children to us, so repeat until there are none. */
void end_descendants(void) {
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

void name_family(int count, char *names, size_t size) {
    for (int i = 0; i < count; i++) {
        char command[200];
        if (family[i].has_child) continue;
        ssize_t length = read_about(family[i].pid, "cmdline", command, sizeof command);
        if (!length) length = read_about(family[i].pid, "comm", command, sizeof command);
        for (ssize_t at = 0; at < length - 1; at++)
            if (!command[at]) command[at] = ' ';
        size_t used = strlen(names);
        if (used + 3 >= size) return;
        if (used) strcat(names, "; ");
        strncat(names, command, size - used - 3);
    }
}
