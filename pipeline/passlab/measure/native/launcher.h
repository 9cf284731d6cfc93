/* What the parts of the launcher share. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static inline void fail(const char *what) {
    fprintf(stderr, "%s: %s\n", what, strerror(errno));
    exit(2);
}

static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* family.c */

struct process {
    pid_t pid, parent;
    char state;
    unsigned flags;
    long threads;
    double cpu_s;
    long long resident, faults, faults_of_children;
    bool has_child;
};

extern struct process family[];
int find_family(void);
void name_family(int count, char *names, size_t size);
long workers(void);
long long resident_bytes(pid_t child);
bool had_company(pid_t child);
void end_descendants(void);

/* counters.c */

void open_counters(unsigned long long unit);
void print_counters(void);

/* turns.c */

struct turns {
    double seconds; /* the length of one; 0 for a run alone */
    int from, to;   /* pipes: whoever last read a byte has the turn */
    const char *folder, *stage;
    double own_s, began;
    long taken;
};

void never_preempt(void);
void take_turn(struct turns *turns);
void next_turn(struct turns *turns, pid_t child);
void leave_turns(struct turns *turns);
enum state { RUNNING, STOPPED, ENDED, INTERRUPTED };
enum state await_child(pid_t child, double seconds, bool or_stop, const sigset_t *signals);
enum state finish_turn(struct turns *turns, pid_t child, const sigset_t *signals);
