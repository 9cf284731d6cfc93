#include "queue.h"

#include <stdlib.h>

void queue_push(struct queue *queue, struct item item) {
    if (queue->size == queue->capacity) {
        queue->capacity = 2 * queue->capacity + 16;
        queue->items = realloc(queue->items, queue->capacity * sizeof item);
        if (!queue->items) abort();
    }
    size_t hole = queue->size++;
    for (; hole > 0 && queue->items[(hole - 1) / 2].cost > item.cost; hole = (hole - 1) / 2)
        queue->items[hole] = queue->items[(hole - 1) / 2];
    queue->items[hole] = item;
}

struct item queue_pop(struct queue *queue) {
    struct item *items = queue->items, first = items[0], last = items[--queue->size];
    size_t hole = 0;
    for (size_t child = 1; child < queue->size; child = 2 * hole + 1) {
        if (child + 1 < queue->size && items[child + 1].cost < items[child].cost) child++;
        if (items[child].cost >= last.cost) break;
        items[hole] = items[child];
        hole = child;
    }
    items[hole] = last;
    return first;
}

bool queue_is_empty(const struct queue *queue) { return queue->size == 0; }

void queue_free(struct queue *queue) {
    free(queue->items);
    *queue = (struct queue){0};
}
