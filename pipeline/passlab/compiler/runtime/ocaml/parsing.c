/* Runs the LALR automata that ocamlyacc generates. The engine returns to Parsing.yyparse whenever
 * OCaml code must run, and all of its state is in the parser's environment between calls. */
#include <stdio.h>

#include "values.h"

/* Parsing.parse_tables and Parsing.parser_env. */
struct tables {
    value actions, constant_tokens, block_tokens, left_side, rule_length, default_reduction;
    value default_goto, shift_index, reduce_index, goto_index, size, table, check;
    value error_function, constant_names, block_names;
};
struct parser {
    value states, values, starts, ends, capacity, base, token, token_value, token_start, token_end;
    value action_top, rule_length, rule, top, state, recovering;
};

/* Parsing.parser_input and Parsing.parser_output. CONTINUE never leaves this file. */
enum input { START, TOKEN_READ, GROWN_FOR_SHIFT, GROWN_FOR_REDUCE, ACTION_RUN, ERROR_DETECTED };
enum output { READ_TOKEN, RAISE, GROW_FOR_SHIFT, GROW_FOR_REDUCE, RUN_ACTION, REPORT, CONTINUE };

enum { NO_TOKEN = -1, END_TOKEN = 0, ERROR_TOKEN = 256, SHIFTS_TO_RECOVER = 3, NO_ENTRY = -1 };

static bool tracing;
#define TRACE(...) (tracing ? fprintf(stderr, __VA_ARGS__) : 0)

PRIMITIVE value caml_set_parser_trace(value enabled) {
    bool before = tracing;
    tracing = enabled == Val_true;
    return Val_bool(before);
}

static const char *token_name(value names, intptr_t number) {
    const char *name = String_val(names);
    while (number-- > 0 && *name) name += strlen(name) + 1;
    return *name ? name : "<unknown token>";
}

static void trace_token(const struct tables *tables, const struct parser *parser, value token) {
    TRACE("State %ld: read token ", Long_val(parser->state));
    if (Is_long(token)) {
        TRACE("%s\n", token_name(tables->constant_names, Long_val(token)));
        return;
    }
    const char *name = token_name(tables->block_names, Tag_val(token));
    value argument = Field(token, 0);
    if (Is_long(argument)) TRACE("%s(%ld)\n", name, Long_val(argument));
    else if (Tag_val(argument) == String_tag) TRACE("%s(%s)\n", name, String_val(argument));
    else if (Tag_val(argument) == Double_tag) TRACE("%s(%g)\n", name, Double_val(argument));
    else TRACE("%s(_)\n", name);
}

/* The rows of the shift, reduce and goto tables overlap in one array; `check` tells them apart. */
static int look_up(const struct tables *tables, value index, intptr_t row, intptr_t column) {
    int start = ml_table_entry(index, row);
    intptr_t place = start + column;
    bool present = start != 0 && place >= 0 && place <= Long_val(tables->size) &&
                   ml_table_entry(tables->check, place) == column;
    return present ? ml_table_entry(tables->table, place) : NO_ENTRY;
}

static void take_token(const struct tables *tables, struct parser *parser, value token) {
    parser->token = Is_block(token) ? Field(tables->block_tokens, Tag_val(token))
                                    : Field(tables->constant_tokens, Long_val(token));
    passlab_write((value)parser, offsetof(struct parser, token_value) / sizeof(value),
                  Is_block(token) ? Field(token, 0) : Val_unit);
    if (tracing) trace_token(tables, parser, token);
}

static enum output push_token(struct parser *parser) {
    size_t top = Long_val(parser->top);
    Field(parser->states, top) = parser->state;
    passlab_write(parser->values, top, parser->token_value);
    passlab_write(parser->starts, top, parser->token_start);
    passlab_write(parser->ends, top, parser->token_end);
    return CONTINUE;
}

static enum output push_result(struct parser *parser, value result) {
    size_t top = Long_val(parser->top);
    value end = Field(parser->ends, Long_val(parser->action_top));
    Field(parser->states, top) = parser->state;
    passlab_write(parser->values, top, result);
    passlab_write(parser->ends, top, end);
    if (parser->top > parser->action_top) passlab_write(parser->starts, top, end); /* empty rule */
    return CONTINUE;
}

static enum output shift(struct parser *parser, int state) {
    TRACE("State %ld: shift to state %d\n", Long_val(parser->state), state);
    parser->state = Val_long(state);
    parser->top = Val_long(Long_val(parser->top) + 1);
    return parser->top < parser->capacity ? push_token(parser) : GROW_FOR_SHIFT;
}

static enum output reduce(const struct tables *tables, struct parser *parser, int rule) {
    TRACE("State %ld: reduce by rule %d\n", Long_val(parser->state), rule);
    int length = ml_table_entry(tables->rule_length, rule);
    int symbol = ml_table_entry(tables->left_side, rule);
    intptr_t below = Long_val(parser->top) - length;
    int state = look_up(tables, tables->goto_index, symbol, Long_val(Field(parser->states, below)));
    if (state == NO_ENTRY) state = ml_table_entry(tables->default_goto, symbol);
    parser->action_top = parser->top;
    parser->rule = Val_long(rule);
    parser->rule_length = Val_long(length);
    parser->top = Val_long(below + 1);
    parser->state = Val_long(state);
    return parser->top < parser->capacity ? RUN_ACTION : GROW_FOR_REDUCE;
}

/* Pops states until one can shift `error`. If that has just been tried, drops a token instead. */
static enum output recover(const struct tables *tables, struct parser *parser) {
    if (parser->recovering >= Val_long(SHIFTS_TO_RECOVER)) {
        if (parser->token == Val_long(END_TOKEN)) return RAISE;
        TRACE("Discarding last token read\n");
        parser->token = Val_long(NO_TOKEN);
        return CONTINUE;
    }
    parser->recovering = Val_long(SHIFTS_TO_RECOVER);
    for (;; parser->top = Val_long(Long_val(parser->top) - 1)) {
        intptr_t state = Long_val(Field(parser->states, Long_val(parser->top)));
        int next = look_up(tables, tables->shift_index, state, ERROR_TOKEN);
        if (next != NO_ENTRY) {
            TRACE("Recovering in state %ld\n", state);
            return shift(parser, next);
        }
        TRACE("Discarding state %ld\n", state);
        if (parser->top <= parser->base) break;
    }
    TRACE("No more states to discard\n");
    return RAISE;
}

static enum output step(const struct tables *tables, struct parser *parser) {
    intptr_t state = Long_val(parser->state), token = Long_val(parser->token);
    intptr_t recovering = Long_val(parser->recovering);
    int rule = ml_table_entry(tables->default_reduction, state);
    if (rule != 0) return reduce(tables, parser, rule);
    if (token == NO_TOKEN) return READ_TOKEN;
    int next = look_up(tables, tables->shift_index, state, token);
    if (next != NO_ENTRY) {
        parser->token = Val_long(NO_TOKEN);
        if (recovering > 0) parser->recovering = Val_long(recovering - 1);
        return shift(parser, next);
    }
    rule = look_up(tables, tables->reduce_index, state, token);
    if (rule != NO_ENTRY) return reduce(tables, parser, rule);
    return recovering > 0 ? recover(tables, parser) : REPORT;
}

PRIMITIVE value caml_parse_engine(value table_record, value environment, value input,
                                  value argument) {
    const struct tables *tables = (const struct tables *)table_record;
    struct parser *parser = (struct parser *)environment;
    enum output output = CONTINUE;
    switch ((enum input)Long_val(input)) {
        case START: parser->state = parser->recovering = Val_long(0); break;
        case TOKEN_READ: take_token(tables, parser, argument); break;
        case GROWN_FOR_SHIFT: output = push_token(parser); break;
        case GROWN_FOR_REDUCE: output = RUN_ACTION; break;
        case ACTION_RUN: output = push_result(parser, argument); break;
        case ERROR_DETECTED: output = recover(tables, parser); break;
    }
    while (output == CONTINUE) output = step(tables, parser);
    return Val_long(output);
}
