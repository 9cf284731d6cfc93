/* A binary heap of nodes, cheapest first. A node may be in it several times. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

struct item {
    long cost;
    int node;
};

struct queue {
    struct item *items;
    size_t size, capacity;
};

void queue_push(struct queue *queue, struct item item);
struct item queue_pop(struct queue *queue);
bool queue_is_empty(const struct queue *queue);
void queue_free(struct queue *queue);
