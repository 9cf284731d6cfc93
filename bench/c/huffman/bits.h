/* Streams of bits over a caller's buffer, most significant bit first. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct bits {
    uint8_t *bytes;
    size_t position;
};

void bits_open(struct bits *stream, uint8_t *bytes);
void bits_put(struct bits *stream, unsigned bit);
void bits_put_many(struct bits *stream, uint32_t bits, unsigned count);
unsigned bits_get(struct bits *stream);
size_t bits_bytes_used(const struct bits *stream);
