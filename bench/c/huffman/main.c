/* Compresses blocks of generated text with move-to-front and Huffman coding, and expands them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "code.h"

enum { BLOCK = 1 << 16 };

static uint32_t next_random(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 33);
}

static void write_text(uint8_t *block) {
    static const char *const words[] = {"the ",  "a ",     "frame ", "holds ", "every ", "root ",
                                        "that ", "lives ", "past ",  "call, ", "slot.\n"};
    size_t size = 0;
    while (size < BLOCK) {
        const char *word = words[next_random() % (sizeof words / sizeof *words)];
        while (*word && size < BLOCK) block[size++] = (uint8_t)*word++;
    }
}

static void reset_order(uint8_t *order) {
    for (unsigned i = 0; i < SYMBOLS; i++) order[i] = (uint8_t)i;
}

static uint8_t move_to_front(uint8_t *order, uint8_t rank) {
    uint8_t symbol = order[rank];
    memmove(order + 1, order, rank);
    return order[0] = symbol;
}

int main(int argc, char **argv) {
    static uint8_t text[BLOCK], ranks[BLOCK], packed[2 * BLOCK], order[SYMBOLS];
    static struct code code;
    int blocks = argc > 1 ? atoi(argv[1]) : 48;
    size_t total = 0, mismatches = 0;
    for (int block = 0; block < blocks; block++) {
        struct bits stream;
        write_text(text);
        reset_order(order);
        for (size_t i = 0; i < BLOCK; i++) {
            ranks[i] = (uint8_t)((uint8_t *)memchr(order, text[i], SYMBOLS) - order);
            move_to_front(order, ranks[i]);
        }
        code_build(&code, ranks, BLOCK);
        bits_open(&stream, packed);
        for (size_t i = 0; i < BLOCK; i++) code_write(&code, &stream, ranks[i]);
        total += bits_bytes_used(&stream);

        reset_order(order);
        bits_open(&stream, packed);
        for (size_t i = 0; i < BLOCK; i++)
            mismatches += move_to_front(order, code_read(&code, &stream)) != text[i];
    }
    printf("%d bytes packed into %zu, %zu mismatches\n", blocks * BLOCK, total, mismatches);
    return mismatches != 0;
}
