#include "code.h"

#include <string.h>

static struct node *take_lightest(struct node **forest, size_t *trees) {
    size_t best = 0;
    for (size_t i = 1; i < *trees; i++)
        if (forest[i]->weight < forest[best]->weight) best = i;
    struct node *tree = forest[best];
    forest[best] = forest[--*trees];
    return tree;
}

static void assign_words(struct code *code, const struct node *node, uint32_t word,
                         unsigned length) {
    if (!node->child[0]) {
        code->word[node->symbol] = word;
        code->length[node->symbol] = length;
        return;
    }
    assign_words(code, node->child[0], word << 1, length + 1);
    assign_words(code, node->child[1], word << 1 | 1, length + 1);
}

void code_build(struct code *code, const uint8_t *block, size_t size) {
    struct node *forest[SYMBOLS];
    size_t trees = 0, used = SYMBOLS;
    memset(code, 0, sizeof *code);
    for (size_t i = 0; i < size; i++) code->nodes[block[i]].weight++;
    for (unsigned symbol = 0; symbol < SYMBOLS; symbol++) {
        code->nodes[symbol].symbol = (uint8_t)symbol;
        if (code->nodes[symbol].weight) forest[trees++] = &code->nodes[symbol];
    }
    while (trees > 1) {
        struct node *parent = &code->nodes[used++];
        parent->child[0] = take_lightest(forest, &trees);
        parent->child[1] = take_lightest(forest, &trees);
        parent->weight = parent->child[0]->weight + parent->child[1]->weight;
        forest[trees++] = parent;
    }
    code->root = forest[0];
    assign_words(code, code->root, 0, 0);
}

void code_write(const struct code *code, struct bits *out, uint8_t symbol) {
    bits_put_many(out, code->word[symbol], code->length[symbol]);
}

uint8_t code_read(const struct code *code, struct bits *in) {
    const struct node *node = code->root;
    while (node->child[0]) node = node->child[bits_get(in)];
    return node->symbol;
}
