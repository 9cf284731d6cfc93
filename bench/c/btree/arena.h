/* Zeroed memory that is released all at once. */
#pragma once
#include <stddef.h>

struct arena {
    struct chunk *chunks;
    size_t free_bytes, total_bytes;
};

void *arena_allocate(struct arena *arena, size_t bytes);
void arena_release(struct arena *arena);
