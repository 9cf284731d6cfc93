/* Timing pauses and writing the statistics file. Pauses go into a histogram of fixed size, whose
 * buckets are at most 1/64 of their value wide; the total and the longest are exact. The first
 * KEPT_PAUSES are also listed one by one, if that is asked for. */
#include "internal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PRECISION_BITS 6
#define BUCKETS (64 << PRECISION_BITS)

#define KEPT_PAUSES 100000

static struct pause {
    uint64_t start_ns, length_ns;
    struct passlab_counters counters;
    struct passlab_census census;
} *kept;

static bool is_timing;
static pid_t process; /* a child of fork leaves the files to it */
static uint64_t histogram[BUCKETS];
static uint64_t pauses, started_ns, run_ns, began_ns, total_ns, longest_ns;

static uint64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static unsigned bucket_of(uint64_t ns) {
    unsigned shift = 63 - PRECISION_BITS - (unsigned)__builtin_clzll(ns | 1 << PRECISION_BITS);
    return (shift << PRECISION_BITS) + (unsigned)(ns >> shift);
}

static uint64_t longest_in(unsigned bucket) {
    unsigned shift = MAX(bucket >> PRECISION_BITS, 1) - 1;
    uint64_t end = (uint64_t)(bucket + 1 - (shift << PRECISION_BITS)) << shift;
    return MIN(end - 1, longest_ns);
}

__attribute__((weak)) struct passlab_census passlab_census(void) {
    uint64_t words = passlab_counters().live_words;
    uint64_t bytes = words == PASSLAB_UNCOUNTED ? words : words * sizeof(value);
    return (struct passlab_census){bytes, PASSLAB_UNCOUNTED};
}

void passlab_begin_pause(void) {
    if (is_timing) began_ns = now_ns();
}

void passlab_end_pause(void) {
    if (!is_timing) return;
    uint64_t ns = now_ns() - began_ns;
    if (kept && pauses < KEPT_PAUSES)
        kept[pauses] = (struct pause){began_ns - started_ns, ns, passlab_counters(), passlab_census()};
    histogram[bucket_of(ns)]++;
    pauses++;
    total_ns += ns;
    longest_ns = MAX(longest_ns, ns);
}

/* By nearest rank; zero if there was no pause. */
static uint64_t percentile_ns(unsigned percent) {
    uint64_t rank = (pauses * percent + 99) / 100, seen = 0;
    unsigned bucket = 0;
    while ((seen += histogram[bucket]) < rank) bucket++;
    return longest_in(bucket);
}

/* No "%f": the program may have chosen a locale with a decimal comma. */
static void put_seconds(FILE *file, uint64_t ns) {
    fprintf(file, "%ju.%09ju", (uintmax_t)(ns / 1000000000), (uintmax_t)(ns % 1000000000));
}

static void put_time(FILE *file, const char *key, uint64_t ns) {
    fprintf(file, "  \"%s\": ", key);
    put_seconds(file, ns);
    fputs(",\n", file);
}

static void put_count(FILE *file, const char *key, uint64_t count) {
    if (count == PASSLAB_UNCOUNTED)
        fprintf(file, "  \"%s\": null,\n", key);
    else
        fprintf(file, "  \"%s\": %ju,\n", key, (uintmax_t)count);
}

static void put_histogram(FILE *file) {
    const char *separator = "";
    fputs("  \"pause_histogram\": [", file);
    for (unsigned bucket = 0; bucket < BUCKETS; bucket++) {
        if (!histogram[bucket]) continue;
        fprintf(file, "%s[", separator);
        put_seconds(file, longest_in(bucket));
        fprintf(file, ", %ju]", (uintmax_t)histogram[bucket]);
        separator = ", ";
    }
    fputs("]\n", file);
}

static void put_stats(FILE *file) {
    struct passlab_counters counters = passlab_counters();
    fputs("{\n", file);
    put_count(file, "collections", counters.minor_collections + counters.full_collections);
    put_count(file, "minor_collections", counters.minor_collections);
    put_count(file, "full_collections", counters.full_collections);
    put_count(file, "allocated_words", counters.allocated_words);
    put_count(file, "promoted_words", counters.promoted_words);
    put_count(file, "peak_heap_bytes", counters.peak_heap_bytes);
    put_count(file, "roots_scanned", counters.roots_scanned);
    put_time(file, "gc_s", total_ns);
    put_time(file, "pause_median_s", percentile_ns(50));
    put_time(file, "pause_p99_s", percentile_ns(99));
    put_time(file, "pause_max_s", longest_ns);
    put_histogram(file);
    fputs("}\n", file);
}

static void put_cell(FILE *file, uint64_t count, uint64_t less, unsigned unit) {
    fputc(',', file);
    if (count != PASSLAB_UNCOUNTED) fprintf(file, "%ju", (uintmax_t)((count - less) * unit));
}

/* `run_s` is the time that the list covers. */
static void put_pauses(FILE *file) {
    const struct pause *end = kept + MIN(pauses, KEPT_PAUSES);
    if (pauses > KEPT_PAUSES) run_ns = end[-1].start_ns + end[-1].length_ns;
    struct passlab_counters before = {0};
    fputs("run_s,start_s,pause_s,kind,live_bytes,fragmented_bytes,heap_bytes,promoted_bytes,"
          "allocated_bytes\n", file);
    for (const struct pause *pause = kept; pause < end; before = pause++->counters) {
        const struct passlab_counters *after = &pause->counters;
        uint64_t times[] = {run_ns, pause->start_ns, pause->length_ns};
        for (int i = 0; i < 3; i++) put_seconds(file, times[i]), fputc(',', file);
        fputs(after->full_collections > before.full_collections ? "full" : "minor", file);
        put_cell(file, pause->census.live_bytes, 0, 1);
        put_cell(file, pause->census.fragmented_bytes, 0, 1);
        put_cell(file, after->heap_bytes, 0, 1);
        put_cell(file, after->promoted_words, before.promoted_words, sizeof(value));
        put_cell(file, after->allocated_words, before.allocated_words, sizeof(value));
        fputc('\n', file);
    }
}

static void write_file(const char *path, void (*put)(FILE *file)) {
    FILE *file = fopen(path, "w");
    if (file) put(file);
    if (!file || fclose(file)) fprintf(stderr, "passlab: %s: %s\n", path, strerror(errno));
}

static void write_files(void) {
    if (getpid() != process) return;
    run_ns = now_ns() - started_ns;
    if (passlab_options.stats_file) write_file(passlab_options.stats_file, put_stats);
    if (kept) write_file(passlab_options.pauses_file, put_pauses);
}

void passlab_start_stats(void) {
    if (!passlab_options.stats_file && !passlab_options.pauses_file) return;
    if (passlab_options.pauses_file && !(kept = passlab_reserve(KEPT_PAUSES * sizeof *kept)))
        passlab_fail(EXIT_USAGE, "no memory for the list of pauses");
    is_timing = true;
    process = getpid();
    started_ns = now_ns();
    atexit(write_files);
}
