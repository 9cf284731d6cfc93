/* Heaps and stacks of a chosen shape and size. Usage: shapes SHAPE SIZE */
#include "passlab.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *shape;
static long size;

static value pair(value first, value second) {
    value block = passlab_alloc(2, 0);
    Field(block, 0) = first;
    Field(block, 1) = second;
    return block;
}

/* A chain of pairs through field `link`, with garbage between its cells. */
static long chain(int link) {
    value list = Val_unit;
    PASSLAB_ROOTS(&list);
    for (long i = 0; i < size; i++) {
        list = link ? pair(Val_long(i), list) : pair(list, Val_long(i));
        pair(Val_unit, Val_unit);
    }
    long sum = 0;
    for (; Is_block(list); list = Field(list, link)) sum += Long_val(Field(list, !link));
    return sum;
}

/* Recursion with a frame at each level, as generated code has. If `outer` is given, the deepest
 * call keeps storing new blocks there. */
static long descend(long depth, value *outer) {
    if (!depth) {
        for (long i = 0; outer && i < 100; i++) *outer = pair(Val_long(i), i ? *outer : Val_unit);
        return 0;
    }
    struct {
        struct passlab_frame frame;
        value slot;
    } roots = {{1 << 2, passlab_top_frame}, 0};
    passlab_top_frame = &roots.frame;
    roots.slot = pair(Val_long(depth), Val_unit);
    long sum = descend(depth - 1, outer);
    roots.slot = pair(roots.slot, Val_unit);
    for (int i = 0; i < 8; i++) pair(Val_unit, Val_unit);
    passlab_top_frame = roots.frame.previous;
    return sum + Long_val(Field(Field(roots.slot, 0), 0));
}

static long written_by_callee(void) {
    value list = Val_unit;
    PASSLAB_ROOTS(&list);
    long sum = descend(size, &list);
    for (; Is_block(list); list = Field(list, 1)) sum += Long_val(Field(list, 0));
    return sum;
}

/* One survivor in every few hundred blocks, and then a large block. */
static long scattered(void) {
    value list = Val_unit;
    PASSLAB_ROOTS(&list);
    for (long i = 0; i < 10000000; i++) {
        value cell = pair(Val_unit, list);
        if (i % 500 == 0) list = cell;
    }
    return (long)Wosize_val(passlab_alloc((size_t)size, 0));
}

static long large_garbage(void) {
    for (long i = 0; i < size; i++) passlab_alloc_raw(100000 + 1000 * (size_t)(i % 50), String_tag);
    return size;
}

static int body(void) {
    long result = !strcmp(shape, "list")       ? chain(1)
                  : !strcmp(shape, "leftward") ? chain(0)
                  : !strcmp(shape, "stack")    ? descend(size, NULL)
                  : !strcmp(shape, "callee")   ? written_by_callee()
                  : !strcmp(shape, "sparse")   ? scattered()
                  : !strcmp(shape, "large")    ? large_garbage()
                                               : (long)Wosize_val(passlab_alloc((size_t)size, 0));
    printf("%ld\n", result);
    return 0;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    shape = argv[1];
    size = atol(argv[2]);
    return passlab_run(body);
}
