#include "bits.h"

void bits_open(struct bits *stream, uint8_t *bytes) {
    stream->bytes = bytes;
    stream->position = 0;
}

void bits_put(struct bits *stream, unsigned bit) {
    size_t at = stream->position++;
    if (at % 8 == 0) stream->bytes[at / 8] = 0;
    stream->bytes[at / 8] |= (uint8_t)(bit << (7 - at % 8));
}

void bits_put_many(struct bits *stream, uint32_t bits, unsigned count) {
    while (count--) bits_put(stream, bits >> count & 1);
}

unsigned bits_get(struct bits *stream) {
    size_t at = stream->position++;
    return stream->bytes[at / 8] >> (7 - at % 8) & 1;
}

size_t bits_bytes_used(const struct bits *stream) { return (stream->position + 7) / 8; }
