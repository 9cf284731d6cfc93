/* Digest's MD5, as RFC 1321 defines it. */
#include "channel.h"

enum { BLOCK_BYTES = 64, LENGTH_BYTES = 8 };

struct md5 {
    uint32_t state[4];
    uint64_t length;
    uint32_t block[BLOCK_BYTES / 4];
};
#define MD5_START {{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476}, 0, {0}}

/* floor(2^32 * |sin(step + 1)|) */
static const uint32_t sines[64] = {
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391,
};

static void compress(struct md5 *md5) {
    static const int shifts[4][4] = {
        {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    static const int first_word[4] = {0, 1, 5, 0}, word_stride[4] = {1, 5, 3, 7};
    uint32_t a = md5->state[0], b = md5->state[1], c = md5->state[2], d = md5->state[3];
#pragma GCC unroll 64
    for (int step = 0; step < 64; step++) {
        int round = step / 16, shift = shifts[round][step % 4];
        uint32_t mixed[4] = {d ^ (b & (c ^ d)), c ^ (d & (b ^ c)), b ^ c ^ d, c ^ (b | ~d)};
        uint32_t word = md5->block[(first_word[round] + word_stride[round] * step) % 16];
        uint32_t sum = a + sines[step] + word + mixed[round];
        a = d;
        d = c;
        c = b;
        b += sum << shift | sum >> (32 - shift);
    }
    md5->state[0] += a;
    md5->state[1] += b;
    md5->state[2] += c;
    md5->state[3] += d;
}

static void absorb(struct md5 *md5, const unsigned char *bytes, size_t count) {
    while (count > 0) {
        size_t used = md5->length % BLOCK_BYTES;
        size_t part = count < BLOCK_BYTES - used ? count : BLOCK_BYTES - used;
        memcpy((unsigned char *)md5->block + used, bytes, part);
        md5->length += part;
        bytes += part;
        count -= part;
        if (used + part == BLOCK_BYTES) compress(md5);
    }
}

static value finish(struct md5 *md5) {
    static const unsigned char padding[BLOCK_BYTES] = {0x80};
    uint64_t bits = md5->length * 8;
    absorb(md5, padding, BLOCK_BYTES - (md5->length + LENGTH_BYTES) % BLOCK_BYTES);
    absorb(md5, (unsigned char *)&bits, LENGTH_BYTES);
    return ml_copy_bytes(md5->state, sizeof md5->state);
}

PRIMITIVE value caml_md5_string(value string, value first, value count) {
    struct md5 md5 = MD5_START;
    absorb(&md5, Bytes_val(string) + Long_val(first), Long_val(count));
    return finish(&md5);
}

PRIMITIVE value caml_md5_bytes(value bytes, value first, value count) {
    return caml_md5_string(bytes, first, count);
}

/* A negative count means the rest of the file. */
PRIMITIVE value caml_md5_chan(value block, value count) {
    struct md5 md5 = MD5_START;
    unsigned char bytes[4096];
    bool to_end = Long_val(count) < 0;
    for (size_t left = to_end ? SIZE_MAX : (size_t)Long_val(count); left > 0;) {
        ssize_t got = ml_read(Channel(block), bytes, left < sizeof bytes ? left : sizeof bytes);
        if (got < 0) return ml_io_error();
        if (got == 0) return to_end ? finish(&md5) : ml_raise(Exception(End_of_file));
        absorb(&md5, bytes, got);
        left -= got;
    }
    return finish(&md5);
}
