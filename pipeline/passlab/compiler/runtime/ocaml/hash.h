/* The steps of the polymorphic hash, for custom blocks. They are those of caml/hash.h. */
#ifndef PASSLAB_OCAML_HASH_H
#define PASSLAB_OCAML_HASH_H

#include "values.h"

uint32_t caml_hash_mix_uint32(uint32_t hash, uint32_t word);
uint32_t caml_hash_mix_intnat(uint32_t hash, intptr_t number);
uint32_t caml_hash_mix_int64(uint32_t hash, int64_t number);
uint32_t caml_hash_mix_double(uint32_t hash, double number);
uint32_t caml_hash_mix_float(uint32_t hash, float number);
uint32_t caml_hash_mix_string(uint32_t hash, value string);

#endif
