#include "graph.h"

#include <limits.h>
#include <stdlib.h>

#include "queue.h"

struct graph *graph_new(int nodes) {
    struct graph *graph = calloc(1, sizeof *graph + (size_t)nodes * sizeof *graph->roads);
    if (!graph) abort();
    graph->nodes = nodes;
    return graph;
}

static void add_road(struct graph *graph, int from, int to, int length) {
    struct road *road = malloc(sizeof *road);
    if (!road) abort();
    *road = (struct road){graph->roads[from], to, length};
    graph->roads[from] = road;
}

void graph_connect(struct graph *graph, int a, int b, int length) {
    add_road(graph, a, b, length);
    add_road(graph, b, a, length);
}

void graph_free(struct graph *graph) {
    for (int node = 0; node < graph->nodes; node++)
        for (struct road *road = graph->roads[node], *next; road; road = next) {
            next = road->next;
            free(road);
        }
    free(graph);
}

/* Dijkstra's algorithm. */
void graph_distances(const struct graph *graph, int source, long *costs) {
    struct queue queue = {0};
    for (int node = 0; node < graph->nodes; node++) costs[node] = LONG_MAX;
    costs[source] = 0;
    queue_push(&queue, (struct item){0, source});
    while (!queue_is_empty(&queue)) {
        struct item item = queue_pop(&queue);
        if (item.cost > costs[item.node]) continue;
        for (const struct road *road = graph->roads[item.node]; road; road = road->next) {
            long cost = item.cost + road->length;
            if (cost >= costs[road->to]) continue;
            costs[road->to] = cost;
            queue_push(&queue, (struct item){cost, road->to});
        }
    }
    queue_free(&queue);
}
