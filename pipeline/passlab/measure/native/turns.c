/* Lets the programs of two launchers run in turns on one core, so that they meet the same noise.
 *
 * Only the launcher that has the turn lets its program run, and only then is its folder at the
 * stage. So each program sees the same path as it does alone, and never sees the other run.
 *
 * A launcher must be asleep while its program runs. If it is merely ready to run, it may get the
 * core only at the scheduler's next tick, and one turn that long, with warm caches, is most of the
 * noise of a run. So a program that is continued neither preempts its launcher nor wakes it.
 */
#include "launcher.h"
#include <sched.h>

/* A process cannot stop while it waits for the disk, or for a child of vfork that we stopped. */
static const double STOP_PATIENCE_S = 0.01;

/* Called by the program's process. A batch task has the usual share of a core. */
void never_preempt(void) {
    if (sched_getscheduler(0) == SCHED_OTHER)
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}

/* SIGCHLD is blocked, so this never runs. Setting SIG_DFL would drop one that is pending. */
static void unused_handler(int number) { (void)number; }

/* Whether SIGCHLD tells of stopping and continuing, and not only of the end. */
static void hear_of_stops(bool wanted) {
    struct sigaction action = {.sa_handler = unused_handler, .sa_flags = wanted ? 0 : SA_NOCLDSTOP};
    sigaction(SIGCHLD, &action, NULL);
}

/* Returns at once if the other launcher has left. */
void take_turn(struct turns *turns) {
    char byte;
    if (read(turns->from, &byte, 1) < 0) fail("cannot wait for a turn");
    if (rename(turns->folder, turns->stage)) fail(turns->folder);
}

static void pass_turn(struct turns *turns) {
    if (rename(turns->stage, turns->folder)) fail(turns->stage);
    if (write(turns->to, "", 1) < 0 && errno != EPIPE) fail("cannot pass the turn");
}

/* Lets the other have its turn, then continues the program. */
void next_turn(struct turns *turns, pid_t child) {
    pass_turn(turns);
    take_turn(turns);
    hear_of_stops(false);
    turns->began = now();
    kill(-child, SIGCONT);
}

/* Waits for the other to leave too, since our ending would disturb its last turns. */
void leave_turns(struct turns *turns) {
    char byte;
    pass_turn(turns);
    close(turns->to);
    while (read(turns->from, &byte, 1) > 0) continue;
}

/* A child that has ended is left to be reaped. */
enum state await_child(pid_t child, double seconds, bool or_stop, const sigset_t *signals) {
    for (double deadline = now() + seconds, left = seconds; left > 0; left = deadline - now()) {
        siginfo_t change = {0};
        struct timespec wait = {(time_t)left, (long)((left - (time_t)left) * 1e9)};
        int number = sigtimedwait(signals, NULL, &wait);
        if (number > 0 && number != SIGCHLD) return INTERRUPTED;
        waitid(P_PID, child, &change, WEXITED | WNOHANG | WNOWAIT | (or_stop ? WSTOPPED : 0));
        if (change.si_pid) return change.si_code == CLD_STOPPED ? STOPPED : ENDED;
    }
    return RUNNING;
}

/* Ends the turn that began at `began`. One that overran is made up for by those that follow. */
enum state finish_turn(struct turns *turns, pid_t child, const sigset_t *signals) {
    double due = (double)++turns->taken * turns->seconds - turns->own_s;
    double shortest = turns->seconds / 2;
    double end = turns->began + (due > shortest ? due : shortest);
    enum state state = await_child(child, end - now(), false, signals);
    if (state == RUNNING) {
        hear_of_stops(true);
        kill(-child, SIGSTOP);
        state = await_child(child, STOP_PATIENCE_S, true, signals);
    }
    turns->own_s += now() - turns->began;
    return state;
}
