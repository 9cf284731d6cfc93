/* Counts the generated DNA reads in which each of several motifs occurs. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "regex.h"

enum { READ_LENGTH = 60 };

static void next_read(uint64_t *seed, char *read) {
    for (int i = 0; i < READ_LENGTH; i++) {
        *seed = *seed * 6364136223846793005u + 1442695040888963407u;
        read[i] = "acgt"[*seed >> 62];
    }
    read[READ_LENGTH] = '\0';
}

int main(int argc, char **argv) {
    static const char *const motifs[] = {"tata(a|t)a(a|t)", "atg(...)+(taa|tag|tga)",
                                         "(cg)+a?(cg)+t",   "g(a|c)*tt(a|c)*gg",
                                         "gaattc|ggatcc|aagctt"};
    static struct regex regex;
    int reads = argc > 1 ? atoi(argv[1]) : 30000;
    for (size_t m = 0; m < sizeof motifs / sizeof *motifs; m++) {
        uint64_t seed = 7;
        char read[READ_LENGTH + 1];
        int found = 0;
        regex_compile(&regex, motifs[m]);
        for (int i = 0; i < reads; i++) {
            next_read(&seed, read);
            found += regex_occurs(&regex, read);
        }
        printf("%-24s %3zu states, %5d reads\n", motifs[m], regex.count, found);
    }
    return 0;
}
