/* Follows every path through the automaton at once, so time is linear in the text. */
#include "regex.h"

struct threads {
    struct state *states[MAX_STATES];
    size_t count;
    bool accepted;
};

static void enter(struct regex *regex, struct threads *threads, struct state *state) {
    if (state->visited == regex->clock) return;
    state->visited = regex->clock;
    switch (state->kind) {
    case FORK:
        enter(regex, threads, state->other);
        enter(regex, threads, state->next);
        break;
    case JUMP:
        enter(regex, threads, state->next);
        break;
    case ACCEPT:
        threads->accepted = true;
        break;
    default:
        threads->states[threads->count++] = state;
    }
}

static void clear(struct regex *regex, struct threads *threads) {
    regex->clock++;
    threads->count = 0;
    threads->accepted = false;
}

static bool simulate(struct regex *regex, const char *text, bool anywhere) {
    struct threads pair[2], *now = &pair[0], *then = &pair[1];
    clear(regex, now);
    enter(regex, now, regex->start);
    for (; *text && !(anywhere && now->accepted); text++) {
        clear(regex, then);
        for (size_t i = 0; i < now->count; i++) {
            struct state *state = now->states[i];
            if (state->kind == ANY || state->literal == *text) enter(regex, then, state->next);
        }
        if (anywhere) enter(regex, then, regex->start);
        struct threads *spare = now;
        now = then;
        then = spare;
    }
    return now->accepted;
}

bool regex_matches(struct regex *regex, const char *text) { return simulate(regex, text, false); }

bool regex_occurs(struct regex *regex, const char *text) { return simulate(regex, text, true); }
