/* Digest's BLAKE2b, as RFC 7693 defines it. The last block stays buffered until the digest is
 * asked for, because it is compressed differently. */
#include "values.h"

enum { BLOCK_BYTES = 128, MAX_KEY_BYTES = 64, ROUNDS = 12 };

struct blake2 {
    uint64_t state[8], block[BLOCK_BYTES / 8];
    uint64_t length, buffered;
};

static const uint64_t initial[8] = {0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b,
                                    0xa54ff53a5f1d36f1, 0x510e527fade682d1, 0x9b05688c2b3e6c1f,
                                    0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};

/* The order in which each round reads the block's words, a hexadecimal digit for each word. */
static const uint64_t schedule[10] = {0x0123456789abcdef, 0xea489fd61c02b753, 0xb8c052fdae367194,
                                      0x7931dcbe265a40f8, 0x905724afe1bc683d, 0x2c6a0b834d75fe19,
                                      0xc51fed4a0763928b, 0xdb7ec13950f4862a, 0x6fe9b308c2d714a5,
                                      0xa2847615fb9e3cd0};

static inline uint64_t rotate(uint64_t word, int bits) {
    return word >> bits | word << (64 - bits);
}

static void compress(struct blake2 *hash, bool last) {
    uint64_t v[16];
    memcpy(mempcpy(v, hash->state, sizeof hash->state), initial, sizeof initial);
    v[12] ^= hash->length;
    if (last) v[14] = ~v[14];
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t order = schedule[round % 10];
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++, order <<= 8) {
            int slant = i / 4; /* four columns, then four diagonals */
            int a = i % 4, b = 4 + (i + slant) % 4, c = 8 + (i + 2 * slant) % 4;
            int d = 12 + (i + 3 * slant) % 4;
            v[d] = rotate(v[d] ^ (v[a] += v[b] + hash->block[order >> 60]), 32);
            v[b] = rotate(v[b] ^ (v[c] += v[d]), 24);
            v[d] = rotate(v[d] ^ (v[a] += v[b] + hash->block[order >> 56 & 15]), 16);
            v[b] = rotate(v[b] ^ (v[c] += v[d]), 63);
        }
    }
    for (int i = 0; i < 8; i++) hash->state[i] ^= v[i] ^ v[i + 8];
}

static void absorb(struct blake2 *hash, const unsigned char *bytes, size_t count) {
    while (count > 0) {
        if (hash->buffered == BLOCK_BYTES) {
            compress(hash, false);
            hash->buffered = 0;
        }
        size_t room = BLOCK_BYTES - hash->buffered, part = count < room ? count : room;
        memcpy((unsigned char *)hash->block + hash->buffered, bytes, part);
        hash->buffered += part;
        hash->length += part;
        bytes += part;
        count -= part;
    }
}

static void start(struct blake2 *hash, value digest_bytes, value key) {
    size_t key_bytes = ml_length(key) < MAX_KEY_BYTES ? ml_length(key) : MAX_KEY_BYTES;
    memset(hash, 0, sizeof *hash);
    memcpy(hash->state, initial, sizeof initial);
    hash->state[0] ^= 0x01010000 | key_bytes << 8 | Long_val(digest_bytes);
    memcpy(hash->block, String_val(key), key_bytes);
    if (key_bytes > 0) hash->length = hash->buffered = BLOCK_BYTES;
}

static value finish(struct blake2 *hash, value digest_bytes) {
    memset((unsigned char *)hash->block + hash->buffered, 0, BLOCK_BYTES - hash->buffered);
    compress(hash, true);
    return ml_copy_bytes(hash->state, Long_val(digest_bytes));
}

PRIMITIVE value caml_blake2_create(value digest_bytes, value key) {
    value context = passlab_alloc_raw(sizeof(struct blake2) / sizeof(value), Abstract_tag);
    start((struct blake2 *)context, digest_bytes, key);
    return context;
}

PRIMITIVE value caml_blake2_update(value context, value bytes, value first, value count) {
    absorb((struct blake2 *)context, Bytes_val(bytes) + Long_val(first), Long_val(count));
    return Val_unit;
}

PRIMITIVE value caml_blake2_final(value context, value digest_bytes) {
    return finish((struct blake2 *)context, digest_bytes);
}

PRIMITIVE value caml_blake2_string(value digest_bytes, value key, value string, value first,
                                   value count) {
    struct blake2 hash;
    start(&hash, digest_bytes, key);
    absorb(&hash, Bytes_val(string) + Long_val(first), Long_val(count));
    return finish(&hash, digest_bytes);
}

PRIMITIVE value caml_blake2_bytes(value digest_bytes, value key, value bytes, value first,
                                  value count) {
    return caml_blake2_string(digest_bytes, key, bytes, first, count);
}
