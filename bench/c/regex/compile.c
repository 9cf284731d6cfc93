/* Recursive descent from a pattern to states. A fragment's last state has no successor yet. */
#include <assert.h>

#include "regex.h"

struct fragment {
    struct state *first, *last;
};

struct parser {
    struct regex *regex;
    const char *at;
};

static struct fragment parse_choice(struct parser *parser);

static struct state *new_state(struct parser *parser, enum kind kind) {
    assert(parser->regex->count < MAX_STATES);
    struct state *state = &parser->regex->states[parser->regex->count++];
    *state = (struct state){.kind = kind};
    return state;
}

static struct fragment parse_atom(struct parser *parser) {
    char c = *parser->at++;
    if (c == '(') {
        struct fragment inner = parse_choice(parser);
        assert(*parser->at == ')');
        parser->at++;
        return inner;
    }
    struct state *state = new_state(parser, c == '.' ? ANY : LITERAL);
    state->literal = c;
    return (struct fragment){state, state};
}

static struct fragment parse_repeat(struct parser *parser) {
    struct fragment body = parse_atom(parser);
    char c = *parser->at;
    if (c != '*' && c != '+' && c != '?') return body;
    parser->at++;
    struct state *fork = new_state(parser, FORK), *join = new_state(parser, JUMP);
    fork->next = body.first;
    fork->other = join;
    body.last->next = c == '?' ? join : fork;
    return (struct fragment){c == '+' ? body.first : fork, join};
}

static struct fragment parse_sequence(struct parser *parser) {
    struct fragment whole = parse_repeat(parser);
    while (*parser->at && *parser->at != '|' && *parser->at != ')') {
        struct fragment part = parse_repeat(parser);
        whole.last->next = part.first;
        whole.last = part.last;
    }
    return whole;
}

static struct fragment parse_choice(struct parser *parser) {
    struct fragment left = parse_sequence(parser);
    if (*parser->at != '|') return left;
    parser->at++;
    struct fragment right = parse_choice(parser);
    struct state *fork = new_state(parser, FORK), *join = new_state(parser, JUMP);
    fork->next = left.first;
    fork->other = right.first;
    left.last->next = right.last->next = join;
    return (struct fragment){fork, join};
}

void regex_compile(struct regex *regex, const char *pattern) {
    struct parser parser = {regex, pattern};
    regex->count = regex->clock = 0;
    struct fragment whole = parse_choice(&parser);
    whole.last->next = new_state(&parser, ACCEPT);
    regex->start = whole.first;
}
