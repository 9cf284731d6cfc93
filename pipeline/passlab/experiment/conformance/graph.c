/* Builds and rewires a random graph through the C interface, and keeps a copy of it outside the
 * heap. Prints "ok" if the two agree after every round. Usage: graph SEED STEPS */
#include "passlab.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROOTS 64
#define FIRST_EDGE 5 /* a closure's start of environment; fields 2 to 4 hold an infix closure */

struct node {
    value block;
    size_t words;
    unsigned tag, visit;
    struct node *edges[];
};

static value roots[ROOTS];
static struct node *root_nodes[ROOTS];
static unsigned long long state, steps, words_allocated;

static size_t below(size_t bound) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (state >> 33) % bound;
}

static size_t edge_count(const struct node *node) {
    return node->tag == String_tag ? 0 : node->words - FIRST_EDGE;
}

/* A closure is held only by its infix pointer. */
static value handle(const struct node *node) {
    if (!node) return Val_unit;
    return node->tag == Closure_tag ? (value)&Field(node->block, 3) : node->block;
}

static struct node *fresh_node(void) {
    static const size_t sizes[] = {4, 4, 4, 4, 8, 8, 70, 600};
    static const unsigned tags[] = {0, 0, 7, Object_tag, Closure_tag, String_tag};
    size_t words = FIRST_EDGE + 1 + below(below(300) ? sizes[below(8)] : 20000);
    struct node *node = calloc(1, sizeof *node + words * sizeof node);
    node->words = words;
    node->tag = tags[below(6)];
    node->block = passlab_alloc(words, node->tag);
    words_allocated += words + 1;
    for (size_t i = 0; i < words; i++) {
        if (Field(node->block, i)) passlab_fail(1, "a new block is not zeroed");
        Field(node->block, i) = node->tag == String_tag ? 8 : Val_unit;
    }
    if (node->tag == Closure_tag) {
        Field(node->block, 0) = Field(node->block, 3) = 8; /* code, which is not a value */
        Field(node->block, 1) = Val_long(FIRST_EDGE);
        Field(node->block, 2) = (value)Make_header(3, Infix_tag);
    }
    Field(node->block, 4) = (value)node | 1;
    return node;
}

static struct node *some_node(void) {
    struct node *node = root_nodes[below(ROOTS)], *next;
    while (node && edge_count(node) && below(4) && (next = node->edges[below(edge_count(node))]))
        node = next;
    return node;
}

static void connect(struct node *parent, struct node *child) {
    if (!parent || !edge_count(parent)) return;
    size_t edge = below(edge_count(parent));
    parent->edges[edge] = child;
    if (below(2)) {
        passlab_write(parent->block, FIRST_EDGE + edge, handle(child));
        return;
    }
    Field(parent->block, FIRST_EDGE + edge) = handle(child);
    if (below(8))
        passlab_wrote(parent->block, FIRST_EDGE + edge, 1);
    else
        passlab_wrote(parent->block, FIRST_EDGE, edge_count(parent));
}

static void compare(struct node *node, unsigned visit) {
    if (!node || node->visit == visit) return;
    node->visit = visit;
    if (Wosize_val(node->block) != node->words || Tag_val(node->block) != node->tag ||
        Field(node->block, 4) != ((value)node | 1))
        passlab_fail(1, "a live block was overwritten");
    for (size_t i = 0; i < edge_count(node); i++) {
        if (Field(node->block, FIRST_EDGE + i) != handle(node->edges[i]))
            passlab_fail(1, "a live field was overwritten");
        compare(node->edges[i], visit);
    }
}

static int body(void) {
    for (size_t i = 0; i < ROOTS; i++) passlab_add_root(&roots[i]);
    for (unsigned step = 1; step <= steps; step++) {
        struct node *node = below(4) ? fresh_node() : some_node();
        size_t root = below(ROOTS * 8);
        if (root < ROOTS)
            roots[root] = handle(root_nodes[root] = node);
        else
            connect(some_node(), node);
        if (step % 100 == 0)
            for (size_t i = 0; i < ROOTS; i++) compare(root_nodes[i], step);
    }
    if (passlab_counters().allocated_words != words_allocated)
        passlab_fail(1, "allocated_words is wrong");
    puts("ok");
    return 0;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    state = strtoull(argv[1], NULL, 10);
    steps = strtoull(argv[2], NULL, 10);
    return passlab_run(body);
}
