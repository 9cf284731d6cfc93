/* Random's generator, L64X128. The standard library keeps its state in a Bigarray of four int64s,
 * and the same state gives the same numbers as in OCaml. */
#include <sys/random.h>

#include "bigarray.h"

enum { INCREMENT, CONGRUENTIAL, XOROSHIRO_0, XOROSHIRO_1 };

static inline uint64_t rotate(uint64_t word, int bits) {
    return word << bits | word >> (64 - bits);
}

static inline uint64_t scramble(uint64_t word) { return (word ^ word >> 32) * 0xdaba0b6eb09322e3; }

PRIMITIVE uint64_t caml_lxm_next_unboxed(value block) {
    uint64_t *state = Bigarray(block)->data;
    uint64_t output = scramble(scramble(state[CONGRUENTIAL] + state[XOROSHIRO_0]));
    uint64_t both = state[XOROSHIRO_0] ^ state[XOROSHIRO_1];
    state[CONGRUENTIAL] = state[CONGRUENTIAL] * 0xd1342543de82ef95 + state[INCREMENT];
    state[XOROSHIRO_0] = rotate(state[XOROSHIRO_0], 24) ^ both ^ both << 16;
    state[XOROSHIRO_1] = rotate(both, 37);
    return output ^ output >> 32;
}

PRIMITIVE value caml_sys_random_seed(UNUSED value unit) {
    unsigned char bytes[12];
    if (getentropy(bytes, sizeof bytes) < 0) return ml_sys_error("getentropy");
    value seed = passlab_alloc_raw(sizeof bytes, 0);
    for (size_t i = 0; i < sizeof bytes; i++) Field(seed, i) = Val_long(bytes[i]);
    return seed;
}
