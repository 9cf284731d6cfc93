/* Finds the most central of many depots in a grid of streets crossed by a few motorways. */
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "graph.h"

enum { SIDE = 120, NODES = SIDE * SIDE, MOTORWAYS = 40 };

static int below(int limit) {
    static uint64_t state = 11;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (int)((state >> 33) % (uint64_t)limit);
}

static struct graph *build_city(void) {
    struct graph *city = graph_new(NODES);
    for (int node = 0; node < NODES; node++) {
        if (node % SIDE) graph_connect(city, node, node - 1, 10 + below(90));
        if (node >= SIDE) graph_connect(city, node, node - SIDE, 10 + below(90));
    }
    for (int i = 0; i < MOTORWAYS; i++) {
        int from = below(NODES), to = below(NODES);
        graph_connect(city, from, to, 500 + below(500));
    }
    return city;
}

int main(int argc, char **argv) {
    static long costs[NODES];
    int depots = argc > 1 ? atoi(argv[1]) : 120;
    struct graph *city = build_city();
    long best = LONG_MAX, all = 0;
    for (int i = 0; i < depots; i++) {
        int depot = below(NODES);
        long total = 0;
        graph_distances(city, depot, costs);
        for (int node = 0; node < NODES; node++) total += costs[node];
        all += total;
        if (total < best) {
            best = total;
            printf("depot at (%d, %d): total distance %ld\n", depot % SIDE, depot / SIDE, total);
        }
    }
    printf("%d depots: total distance %ld\n", depots, all);
    graph_free(city);
    return 0;
}
