/* Fixed-point numbers in base 10^9: limb 0 is the whole part. Operands have equal sizes. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LIMB_DIGITS = 9, LIMB_BASE = 1000000000 };

struct fixed {
    size_t size;
    uint32_t limbs[];
};

struct fixed *fixed_new(size_t size, uint32_t whole);
void fixed_add(struct fixed *sum, const struct fixed *term);
void fixed_subtract(struct fixed *difference, const struct fixed *term);
void fixed_divide(struct fixed *quotient, const struct fixed *dividend, uint32_t divisor);
bool fixed_is_zero(const struct fixed *number);
/* The decimal digit at `place`, where place 0 is the first after the point. */
unsigned fixed_digit(const struct fixed *number, size_t place);
