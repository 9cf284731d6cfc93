/* Regular expressions with | * + ? . and parentheses, run as a Thompson automaton. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

enum { MAX_STATES = 256 };
enum kind { LITERAL, ANY, FORK, JUMP, ACCEPT };

struct state {
    enum kind kind;
    char literal;
    struct state *next, *other;
    size_t visited;
};

struct regex {
    struct state states[MAX_STATES];
    size_t count, clock;
    struct state *start;
};

void regex_compile(struct regex *regex, const char *pattern);
bool regex_matches(struct regex *regex, const char *text);
bool regex_occurs(struct regex *regex, const char *text);
