/* Timing pauses and writing the statistics file. Pauses go into a histogram of fixed size, whose
 * buckets are at most 1/64 of their value wide; the total and the longest are exact. */
#include "internal.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define PRECISION_BITS 6
#define BUCKETS (64 << PRECISION_BITS)

static uint64_t histogram[BUCKETS];
static uint64_t pauses, began_ns, total_ns, longest_ns;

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

void passlab_begin_pause(void) {
    if (passlab_options.stats_file) began_ns = now_ns();
}

void passlab_end_pause(void) {
    if (!passlab_options.stats_file) return;
    uint64_t ns = now_ns() - began_ns;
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

void passlab_write_stats(void) {
    FILE *file = fopen(passlab_options.stats_file, "w");
    if (file) put_stats(file);
    if (!file || fclose(file))
        fprintf(stderr, "passlab: %s: %s\n", passlab_options.stats_file, strerror(errno));
}
