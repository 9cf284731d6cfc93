#include "series.h"

#include <stdlib.h>

/* factor * arctan(1 / x) */
static struct fixed *scaled_arctan(size_t size, uint32_t factor, uint32_t x) {
    struct fixed *sum = fixed_new(size, 0), *term = fixed_new(size, 0);
    struct fixed *power = fixed_new(size, factor);
    fixed_divide(power, power, x);
    for (uint32_t n = 1; !fixed_is_zero(power); n += 2) {
        fixed_divide(term, power, n);
        (n % 4 == 1 ? fixed_add : fixed_subtract)(sum, term);
        fixed_divide(power, power, x * x);
    }
    free(power);
    free(term);
    return sum;
}

/* Machin's formula. */
struct fixed *series_pi(size_t size) {
    struct fixed *pi = scaled_arctan(size, 16, 5), *excess = scaled_arctan(size, 4, 239);
    fixed_subtract(pi, excess);
    free(excess);
    return pi;
}

struct fixed *series_e(size_t size) {
    struct fixed *sum = fixed_new(size, 0), *term = fixed_new(size, 1);
    for (uint32_t n = 1; !fixed_is_zero(term); n++) {
        fixed_add(sum, term);
        fixed_divide(term, term, n);
    }
    free(term);
    return sum;
}
