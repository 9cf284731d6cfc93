#include "arena.h"

#include <stdlib.h>

enum { CHUNK_BYTES = 1 << 16 };

struct chunk {
    struct chunk *next;
    _Alignas(16) char bytes[CHUNK_BYTES];
};

void *arena_allocate(struct arena *arena, size_t bytes) {
    bytes = (bytes + 15) & ~(size_t)15;
    if (bytes > arena->free_bytes) {
        struct chunk *chunk = calloc(1, sizeof *chunk);
        if (!chunk || bytes > CHUNK_BYTES) abort();
        chunk->next = arena->chunks;
        arena->chunks = chunk;
        arena->free_bytes = CHUNK_BYTES;
    }
    arena->free_bytes -= bytes;
    arena->total_bytes += bytes;
    return arena->chunks->bytes + arena->free_bytes;
}

void arena_release(struct arena *arena) {
    for (struct chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    *arena = (struct arena){0};
}
