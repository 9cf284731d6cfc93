/* A whole runtime for `runtime: own`: mark and sweep over malloc. It overwrites what it frees, and
 * at exit reports how many blocks that was and how many barriers ran. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uintptr_t value;

#define MARKED 0x100 /* a static block has this bit for good */
#define NO_SCAN_TAG 251
#define ALLOCATIONS_BETWEEN_COLLECTIONS 500

struct frame {
    uintptr_t shape;
    struct frame *previous;
    value slots[];
};

struct block {
    struct block *next;
    uintptr_t header;
    value fields[];
};

struct frame *passlab_top_frame;
extern char _end[];
extern value __start_passlab_roots[] __attribute__((weak));
extern value __stop_passlab_roots[] __attribute__((weak));

static struct block *blocks;
static unsigned long allocations, freed, barriers;

static void mark(const value *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (values[i] < (value)_end || values[i] & 1) continue; /* null, static or an integer */
        value *fields = (value *)values[i];
        if (fields[-1] & MARKED) continue;
        fields[-1] |= MARKED;
        if ((fields[-1] & 0xFF) < NO_SCAN_TAG) mark(fields, fields[-1] >> 10);
    }
}

static void collect(void) {
    mark(__start_passlab_roots, (size_t)(__stop_passlab_roots - __start_passlab_roots));
    for (struct frame *frame = passlab_top_frame; frame; frame = frame->previous)
        mark(frame->slots, (frame->shape & 0x3FFFFFFF) >> 2);
    for (struct block **link = &blocks, *block; (block = *link);) {
        if (block->header & MARKED) {
            block->header -= MARKED;
            link = &block->next;
        } else {
            *link = block->next;
            explicit_bzero(block->fields, (block->header >> 10) * sizeof(value));
            free(block);
            freed++;
        }
    }
}

value passlab_alloc(size_t words, unsigned tag) {
    if (++allocations % ALLOCATIONS_BETWEEN_COLLECTIONS == 0) collect();
    struct block *block = calloc(1, sizeof *block + words * sizeof(value));
    if (!block) abort();
    block->next = blocks;
    block->header = words << 10 | tag;
    blocks = block;
    return (value)block->fields;
}

value passlab_alloc_raw(size_t words, unsigned tag) { return passlab_alloc(words, tag); }

void passlab_wrote(value parent, size_t first, size_t count) {
    if (!count || first + count > ((value *)parent)[-1] >> 10) abort();
    barriers++;
}

int passlab_run(int (*body)(void)) {
    int status = body();
    fprintf(stderr, "%lu %lu\n", freed, barriers);
    return status;
}
