/* Random's generator, L64X128. The standard library keeps its state in a Bigarray of four int64s,
 * and that is the only Bigarray that these primitives can make. */
#include <sys/random.h>

#include "values.h"

enum { INCREMENT, CONGRUENTIAL, XOROSHIRO_0, XOROSHIRO_1, STATE_WORDS };
#define State(v) ((uint64_t *)Custom_data(v))

static int compare_states(value left, value right) {
    for (int i = 0; i < STATE_WORDS; i++)
        if (State(left)[i] != State(right)[i])
            return (int64_t)State(left)[i] < (int64_t)State(right)[i] ? -1 : 1;
    return 0;
}

static uint32_t hash_state(value state) { return ml_hash_words(State(state), STATE_WORDS); }

static const struct custom_operations state_ops = {"_bigarr02", compare_states, hash_state};

PRIMITIVE value caml_ba_create(value kind, value layout, value dimensions) {
    enum { INT64_KIND = 7, C_LAYOUT = 0 };
    if (kind != Val_long(INT64_KIND) || layout != Val_long(C_LAYOUT) ||
        Wosize_val(dimensions) != 1 || Field(dimensions, 0) != Val_long(STATE_WORDS))
        passlab_fail(2, "Bigarray is not supported");
    return ml_new_custom(&state_ops, STATE_WORDS * sizeof(uint64_t));
}

PRIMITIVE value caml_ba_get_1(value state, value index) {
    if ((size_t)Long_val(index) >= STATE_WORDS) return ml_invalid_argument("index out of bounds");
    return ml_box_integer(&caml_int64_ops, (int64_t)State(state)[Long_val(index)]);
}

PRIMITIVE value caml_ba_set_1(value state, value index, value box) {
    if ((size_t)Long_val(index) >= STATE_WORDS) return ml_invalid_argument("index out of bounds");
    State(state)[Long_val(index)] = Boxed_integer(box);
    return Val_unit;
}

PRIMITIVE value caml_ba_blit(value source, value target) {
    memmove(State(target), State(source), STATE_WORDS * sizeof(uint64_t));
    return Val_unit;
}

static inline uint64_t rotate(uint64_t word, int bits) {
    return word << bits | word >> (64 - bits);
}

static inline uint64_t scramble(uint64_t word) { return (word ^ word >> 32) * 0xdaba0b6eb09322e3; }

PRIMITIVE uint64_t caml_lxm_next_unboxed(value block) {
    uint64_t *state = State(block);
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
