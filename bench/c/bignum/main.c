/* Computes pi and e to many places; prints their ends, and how often each digit occurs. */
#include <stdio.h>
#include <stdlib.h>

#include "series.h"

enum { SHOWN = 30, GUARD_LIMBS = 3 };

static void describe(const char *name, struct fixed *number, size_t places) {
    size_t counts[10] = {0};
    printf("%s = %u.", name, number->limbs[0]);
    for (size_t place = 0; place < places; place++) {
        unsigned digit = fixed_digit(number, place);
        counts[digit]++;
        if (place < SHOWN || place + SHOWN >= places) printf("%u", digit);
        else if (place == SHOWN) printf("...");
    }
    printf("\ndigits:");
    for (int digit = 0; digit < 10; digit++) printf(" %zu", counts[digit]);
    printf("\n");
    free(number);
}

int main(int argc, char **argv) {
    size_t places = argc > 1 ? strtoul(argv[1], NULL, 10) : 12000;
    size_t size = 1 + places / LIMB_DIGITS + GUARD_LIMBS;
    describe("pi", series_pi(size), places);
    describe("e", series_e(size), places);
    return 0;
}
