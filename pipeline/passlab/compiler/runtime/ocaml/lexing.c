/* Runs the automata that ocamllex generates. A result of n >= 0 is the action to run. A negative
 * one asks for more input, and is passed back to resume. Only immediates are stored. */
#include "values.h"

/* Lexing.lex_tables and Lexing.lexbuf. */
struct tables {
    value base, backtrack, fallback, transition, check;
    value base_code, backtrack_code, fallback_code, transition_code, check_code, code;
};
struct lexbuf {
    value refill, buffer, length, absolute, start, current, last, last_action, at_end, memory;
};

enum { END_OF_INPUT = 256, NO_CELL = 0xFF };

/* Runs moves between the cells that remember where `as` patterns matched. A move is two bytes,
 * target and source; one with no source stores `otherwise`. */
static void run_moves(const struct tables *tables, int offset, value memory, value otherwise) {
    const unsigned char *move = Bytes_val(tables->code) + offset;
    for (; move[0] != NO_CELL; move += 2)
        Field(memory, move[0]) = move[1] == NO_CELL ? otherwise : Field(memory, move[1]);
}

static void run_transition_moves(const struct tables *tables, struct lexbuf *lexbuf, int state,
                                 int input) {
    int index = ml_table_entry(tables->base_code, state) + input;
    int offset = ml_table_entry(tables->check_code, index) == state
                     ? ml_table_entry(tables->transition_code, index)
                     : ml_table_entry(tables->fallback_code, state);
    if (offset > 0) run_moves(tables, offset, lexbuf->memory, lexbuf->current);
}

static inline __attribute__((always_inline)) value scan(const struct tables *tables, int state,
                                                        struct lexbuf *lexbuf, bool has_memory) {
    if (state >= 0) {
        lexbuf->last = lexbuf->start = lexbuf->current;
        lexbuf->last_action = Val_long(-1);
    } else {
        state = ~state;
    }
    for (;;) {
        int base = ml_table_entry(tables->base, state);
        if (base < 0) {
            if (has_memory)
                run_moves(tables, ml_table_entry(tables->base_code, state), lexbuf->memory,
                          Val_long(-1));
            return Val_long(~base);
        }
        int action = ml_table_entry(tables->backtrack, state);
        if (action >= 0) {
            if (has_memory)
                run_moves(tables, ml_table_entry(tables->backtrack_code, state), lexbuf->memory,
                          Val_long(-1));
            lexbuf->last = lexbuf->current;
            lexbuf->last_action = Val_long(action);
        }
        int input = END_OF_INPUT;
        if (lexbuf->current < lexbuf->length) {
            input = Bytes_val(lexbuf->buffer)[Long_val(lexbuf->current)];
            lexbuf->current = Val_long(Long_val(lexbuf->current) + 1);
        } else if (lexbuf->at_end == Val_false) {
            return Val_long(~state);
        }
        int next = ml_table_entry(tables->check, base + input) == state
                       ? ml_table_entry(tables->transition, base + input)
                       : ml_table_entry(tables->fallback, state);
        if (next < 0) break;
        if (has_memory) run_transition_moves(tables, lexbuf, state, input);
        if (input == END_OF_INPUT) lexbuf->at_end = Val_false; /* a rule has consumed it */
        state = next;
    }
    lexbuf->current = lexbuf->last;
    if (lexbuf->last_action == Val_long(-1)) return ml_failwith("lexing: empty token");
    return lexbuf->last_action;
}

PRIMITIVE value caml_lex_engine(value tables, value state, value lexbuf) {
    return scan((struct tables *)tables, (int)Long_val(state), (struct lexbuf *)lexbuf, false);
}

PRIMITIVE value caml_new_lex_engine(value tables, value state, value lexbuf) {
    return scan((struct tables *)tables, (int)Long_val(state), (struct lexbuf *)lexbuf, true);
}
