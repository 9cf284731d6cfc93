/* The polymorphic hash: MurmurHash3 over a breadth-first walk of a value. It equals OCaml's bit for
 * bit, because the order in which a program iterates over a Hashtbl depends on it. */
#include "hash.h"

enum { QUEUE_SIZE = 256, MAX_FORWARD_CHAIN = 1000 };

static inline uint32_t rotate(uint32_t word, int bits) {
    return word << bits | word >> (32 - bits);
}

static inline uint32_t mix(uint32_t hash, uint32_t word) {
    hash ^= rotate(word * 0xcc9e2d51, 15) * 0x1b873593;
    return rotate(hash, 13) * 5 + 0xe6546b64;
}

static inline value finish(uint32_t hash) {
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return Val_long((hash ^ hash >> 16) & 0x3FFFFFFF);
}

static inline uint32_t mix_integer(uint32_t hash, intptr_t number) {
    return mix(hash, (uint32_t)(number >> 32 ^ number >> 63 ^ number));
}

static inline uint32_t mix_halves(uint32_t hash, uint64_t bits) {
    return mix(mix(hash, (uint32_t)bits), (uint32_t)(bits >> 32));
}

/* All nans hash alike, and so do both zeros. */
static inline uint32_t mix_float(uint32_t hash, double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return mix_halves(hash, number != number ? 0x7FF0000000000001 : number == 0 ? 0 : bits);
}

static inline uint32_t mix_string(uint32_t hash, value string) {
    const uint32_t *words = (const uint32_t *)string;
    size_t length = ml_length(string), whole = length / 4, rest = length % 4;
    for (size_t i = 0; i < whole; i++) hash = mix(hash, words[i]);
    if (rest != 0) hash = mix(hash, words[whole] & ((1u << 8 * rest) - 1));
    return hash ^ (uint32_t)length;
}

uint32_t caml_hash_mix_uint32(uint32_t hash, uint32_t word) { return mix(hash, word); }
uint32_t caml_hash_mix_intnat(uint32_t hash, intptr_t number) { return mix_integer(hash, number); }
uint32_t caml_hash_mix_int64(uint32_t hash, int64_t number) { return mix_halves(hash, number); }
uint32_t caml_hash_mix_double(uint32_t hash, double number) { return mix_float(hash, number); }
uint32_t caml_hash_mix_string(uint32_t hash, value string) { return mix_string(hash, string); }

uint32_t caml_hash_mix_float(uint32_t hash, float number) {
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return mix(hash, number != number ? 0x7F800001 : number == 0 ? 0 : bits);
}

/* The end of a chain of forced lazy values, or zero if there seems to be none. */
static value skip_forwards(value v) {
    for (int i = 0; i < MAX_FORWARD_CHAIN; i++) {
        v = Field(v, 0);
        if (Is_long(v) || Tag_val(v) != Forward_tag) return v;
    }
    return 0;
}

/* Stops after `wanted` numbers and strings, and looks at `limit` values at most. */
static __attribute__((noinline)) value hash_block(intptr_t wanted, size_t limit, uint32_t hash,
                                                  value root) {
    value queue[QUEUE_SIZE];
    size_t next = 0, queued = 1;
    queue[0] = root;
    while (next < queued && wanted > 0) {
        value v = queue[next++];
        if (Is_block(v) && Tag_val(v) == Forward_tag && (v = skip_forwards(v)) == 0) continue;
        if (Is_long(v)) {
            hash = mix_integer(hash, v);
            wanted--;
            continue;
        }
        if (Tag_val(v) == Infix_tag) {
            hash = mix(hash, (uint32_t)Infix_offset_val(v));
            v -= Infix_offset_val(v);
        }
        size_t size = Wosize_val(v), field = 0;
        unsigned tag = Tag_val(v);
        if (tag <= Closure_tag && tag != Cont_tag) {
            hash = mix(hash, (uint32_t)Make_header(size, tag));
            if (tag == Closure_tag)
                for (; field < Start_env_closinfo(Field(v, 1)); field++, wanted--)
                    hash = mix_integer(hash, Field(v, field));
            while (field < size && queued < limit) queue[queued++] = Field(v, field++);
        } else if (tag == String_tag) {
            hash = mix_string(hash, v);
            wanted--;
        } else if (tag == Double_tag || tag == Double_array_tag) {
            for (; field < size && wanted > 0; field++, wanted--)
                hash = mix_float(hash, Double_field(v, field));
        } else if (tag == Object_tag) {
            hash = mix_integer(hash, Long_val(Field(v, 1)));
            wanted--;
        } else if (tag == Custom_tag && Custom_ops_val(v)->hash) {
            hash = mix(hash, (uint32_t)Custom_ops_val(v)->hash(v));
            wanted--;
        }
    }
    return finish(hash);
}

PRIMITIVE value caml_string_hash(value seed, value string) {
    return finish(mix_string((uint32_t)Long_val(seed), string));
}

PRIMITIVE value caml_hash(value count, value limit, value seed, value v) {
    if (Long_val(count) > 0) {
        if (Is_long(v)) return finish(mix_integer((uint32_t)Long_val(seed), v));
        if (Tag_val(v) == String_tag) return caml_string_hash(seed, v);
    }
    size_t room = (size_t)Long_val(limit) > QUEUE_SIZE ? QUEUE_SIZE : (size_t)Long_val(limit);
    return hash_block(Long_val(count), room, (uint32_t)Long_val(seed), v);
}
