#include "fixed.h"

#include <stdlib.h>

struct fixed *fixed_new(size_t size, uint32_t whole) {
    struct fixed *number = calloc(1, sizeof *number + size * sizeof *number->limbs);
    if (!number) abort();
    number->size = size;
    number->limbs[0] = whole;
    return number;
}

void fixed_add(struct fixed *sum, const struct fixed *term) {
    uint32_t carry = 0;
    for (size_t i = sum->size; i--;) {
        uint32_t limb = sum->limbs[i] + term->limbs[i] + carry;
        carry = limb >= LIMB_BASE;
        sum->limbs[i] = limb - carry * LIMB_BASE;
    }
}

void fixed_subtract(struct fixed *difference, const struct fixed *term) {
    uint32_t borrow = 0;
    for (size_t i = difference->size; i--;) {
        uint32_t taken = term->limbs[i] + borrow;
        borrow = difference->limbs[i] < taken;
        difference->limbs[i] += borrow * LIMB_BASE - taken;
    }
}

void fixed_divide(struct fixed *quotient, const struct fixed *dividend, uint32_t divisor) {
    uint64_t remainder = 0;
    for (size_t i = 0; i < dividend->size; i++) {
        uint64_t partial = remainder * LIMB_BASE + dividend->limbs[i];
        quotient->limbs[i] = (uint32_t)(partial / divisor);
        remainder = partial % divisor;
    }
}

bool fixed_is_zero(const struct fixed *number) {
    for (size_t i = number->size; i--;)
        if (number->limbs[i]) return false;
    return true;
}

unsigned fixed_digit(const struct fixed *number, size_t place) {
    uint32_t limb = number->limbs[1 + place / LIMB_DIGITS];
    for (size_t i = place % LIMB_DIGITS + 1; i < LIMB_DIGITS; i++) limb /= 10;
    return limb % 10;
}
