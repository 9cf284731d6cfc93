/* Hardware counters. Each is off in the launcher, and a child's copy starts when it calls exec. */
#include "launcher.h"
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Tests on machines without such counters count the software events of the same numbers. */
#ifndef EVENT_TYPE
#define EVENT_TYPE PERF_TYPE_HARDWARE
#endif

static struct {
    const char *column;
    uint64_t event;
    int file;
} counters[] = {
    {"instructions", PERF_COUNT_HW_INSTRUCTIONS, -1},
    {"hw_cycles", PERF_COUNT_HW_CPU_CYCLES, -1},
    {"hw_branch_misses", PERF_COUNT_HW_BRANCH_MISSES, -1},
    {"hw_cache_misses", PERF_COUNT_HW_CACHE_MISSES, -1},
};
enum { COUNTERS = sizeof counters / sizeof *counters };
static int refusals[COUNTERS];

void open_counters(unsigned long long unit) {
    for (int i = 0; i < COUNTERS; i++) {
        struct perf_event_attr event = {
            .size = sizeof event,
            .type = EVENT_TYPE,
            .config = unit << 32 | counters[i].event,
            .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
            .disabled = 1,
            .inherit = 1,
            .enable_on_exec = 1,
            .exclude_kernel = 1,
            .exclude_hv = 1,
        };
        counters[i].file = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
        if (counters[i].file < 0) refusals[i] = errno;
    }
}

/* Members of a JSON object: the counts, and the errno of each that is missing. A counter that had
 * to be shared gives only an estimate, so it is missing too. */
void print_counters(void) {
    const char *comma = "";
    printf("\"counts\": {");
    for (int i = 0; i < COUNTERS; i++) {
        struct { uint64_t value, enabled, running; } count;
        if (counters[i].file < 0) continue;
        if (read(counters[i].file, &count, sizeof count) != sizeof count || !count.running ||
            count.running != count.enabled) {
            refusals[i] = EBUSY;
            continue;
        }
        printf("%s\"%s\": %llu", comma, counters[i].column, (unsigned long long)count.value);
        comma = ", ";
    }
    printf("}, \"refusals\": {");
    comma = "";
    for (int i = 0; i < COUNTERS; i++) {
        if (!refusals[i]) continue;
        printf("%s\"%s\": %d", comma, counters[i].column, refusals[i]);
        comma = ", ";
    }
    printf("}");
}
