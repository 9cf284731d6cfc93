/* An undirected graph with a list of roads for each node, and shortest paths in it. */
#pragma once

struct road {
    struct road *next;
    int to, length;
};

struct graph {
    int nodes;
    struct road *roads[];
};

struct graph *graph_new(int nodes);
void graph_connect(struct graph *graph, int a, int b, int length);
void graph_free(struct graph *graph);
/* Fills `costs` with each node's distance from `source`, or LONG_MAX if there is no path. */
void graph_distances(const struct graph *graph, int source, long *costs);
