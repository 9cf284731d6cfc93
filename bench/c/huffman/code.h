/* A Huffman code for the bytes of one block, which must hold two different bytes at least. */
#pragma once
#include "bits.h"

enum { SYMBOLS = 256 };

struct node {
    size_t weight;
    struct node *child[2];
    uint8_t symbol;
};

struct code {
    struct node nodes[2 * SYMBOLS];
    struct node *root;
    uint32_t word[SYMBOLS];
    unsigned length[SYMBOLS];
};

void code_build(struct code *code, const uint8_t *block, size_t size);
void code_write(const struct code *code, struct bits *out, uint8_t symbol);
uint8_t code_read(const struct code *code, struct bits *in);
