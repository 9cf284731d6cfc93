/* Polymorphic comparison. Fields that wait their turn go on an explicit stack, so a deep value
 * costs no native stack. The order is OCaml's. */

#include "values.h"

/* An order is negative, zero or positive. Differences of 63-bit integers never reach these. */
#define UNORDERED INTPTR_MIN
#define FUNCTIONAL (INTPTR_MIN + 1)
#define ABSTRACT (INTPTR_MIN + 2)
#define CONTINUATION (INTPTR_MIN + 3)
#define TOO_DEEP (INTPTR_MIN + 4)

/* OCaml's limit, which also ends the comparison of many cyclic values. */
enum { FIRST_CAPACITY = 256, MAX_PENDING = 1 << 20 };

struct pending {
    const value *left, *right, *left_end;
};

/* One stack serves every call: a comparison runs no OCaml code. */
static struct pending *stack;
static size_t capacity;

static __attribute__((noinline)) bool grow_stack(void) {
    if (capacity >= MAX_PENDING) return false;
    capacity = capacity ? 2 * capacity : FIRST_CAPACITY;
    stack = ml_resize(stack, capacity * sizeof *stack);
    return true;
}

/* In the total order, nan equals itself and is below every other float. */
static inline intptr_t order_floats(double left, double right, bool total) {
    if (left < right) return -1;
    if (left > right) return 1;
    if (left == right) return 0;
    return total ? (left == left) - (right == right) : UNORDERED;
}

static intptr_t order_float_arrays(value left, value right, bool total) {
    size_t size = Wosize_val(left);
    intptr_t order = size - Wosize_val(right);
    for (size_t i = 0; order == 0 && i < size; i++)
        order = order_floats(Double_field(left, i), Double_field(right, i), total);
    return order;
}

static intptr_t ask(int (*compare)(value, value), value left, value right, bool total) {
    ml_state.compare_unordered = false;
    int order = compare(left, right);
    return ml_state.compare_unordered && !total ? UNORDERED : order;
}

/* A custom block may say how it compares with an immediate, as big integers do. */
static intptr_t order_mixed(value left, value right, bool total) {
    value block = Is_long(left) ? right : left;
    if (Tag_val(block) == Custom_tag && Custom_ops_val(block)->compare_ext)
        return ask(Custom_ops_val(block)->compare_ext, left, right, total);
    return Is_long(left) ? -1 : 1;
}

static intptr_t order_customs(value left, value right, bool total) {
    const struct custom_operations *kind = Custom_ops_val(left), *other = Custom_ops_val(right);
    if (kind->compare != other->compare)
        return strcmp(kind->identifier, other->identifier) < 0 ? -1 : 1;
    return kind->compare ? ask(kind->compare, left, right, total) : ABSTRACT;
}

static inline unsigned compared_tag(value block) {
    return Tag_val(block) == Infix_tag ? Closure_tag : Tag_val(block);
}

static inline bool is_forward(value v) { return Is_block(v) && Tag_val(v) == Forward_tag; }

/* Two blocks, not both structures of the same tag, and neither a forwarding block. */
static inline intptr_t order_leaves(value left, value right, bool total) {
    unsigned tag = compared_tag(left);
    if (tag != compared_tag(right)) return (intptr_t)tag - compared_tag(right);
    if (tag == String_tag) return ml_order_strings(left, right);
    if (tag == Double_tag) return order_floats(Double_val(left), Double_val(right), total);
    if (tag == Custom_tag) return order_customs(left, right, total);
    if (tag == Double_array_tag) return order_float_arrays(left, right, total);
    if (tag == Object_tag) return Long_val(Field(left, 1)) - Long_val(Field(right, 1));
    if (tag == Cont_tag) return CONTINUATION;
    return tag == Closure_tag ? FUNCTIONAL : ABSTRACT;
}

static inline intptr_t order_integers(value left, value right) {
    return (left > right) - (left < right);
}

/* Inlined twice, so that `total` is a constant. `now` is the top of the stack. */
static inline __attribute__((always_inline)) intptr_t order_values(value left, value right,
                                                                   bool total) {
    struct pending now = {NULL, NULL, NULL};
    size_t depth = 0;
    for (;;) {
        if (left == right && (total || Is_long(left))) {
            /* equal without a look inside */
        } else if (Is_long(left & right)) {
            return order_integers(left, right);
        } else if (Is_block(left | right) && Tag_val(left) == Tag_val(right) &&
                   (Tag_val(left) < Cont_tag || Tag_val(left) == Lazy_tag)) {
            size_t size = Wosize_val(left);
            if (size != Wosize_val(right)) return size - Wosize_val(right);
            if (now.left != now.left_end) {
                if (depth == capacity && !grow_stack()) return TOO_DEEP;
                stack[depth++] = now;
            }
            now = (struct pending){&Field(left, 0), &Field(right, 0), &Field(left, size)};
        } else if (is_forward(left)) {
            left = Field(left, 0);
            continue;
        } else if (is_forward(right)) {
            right = Field(right, 0);
            continue;
        } else {
            intptr_t order = Is_long(left | right) ? order_mixed(left, right, total)
                                                   : order_leaves(left, right, total);
            if (order != 0) return order;
        }
        if (now.left == now.left_end) {
            if (depth == 0) return 0;
            now = stack[--depth];
        }
        left = *now.left++;
        right = *now.right++;
    }
}

static inline bool failed(intptr_t order) { return order > UNORDERED && order <= TOO_DEEP; }

static __attribute__((cold)) value raise_failure(intptr_t order) {
    if (order == TOO_DEEP) return ml_raise(Exception(Out_of_memory));
    if (order == CONTINUATION) return ml_invalid_argument("compare: continuation value");
    return ml_invalid_argument(order == FUNCTIONAL ? "compare: functional value"
                                                   : "compare: abstract value");
}

static __attribute__((noinline)) value compare_blocks(value left, value right) {
    intptr_t order = order_values(left, right, true);
    return failed(order) ? raise_failure(order) : Val_long((order > 0) - (order < 0));
}

PRIMITIVE value caml_compare(value left, value right) {
    if (Is_long(left & right)) return Val_long(order_integers(left, right));
    return compare_blocks(left, right);
}

enum outcome { LESS = 1, EQUAL = 2, GREATER = 4, NEITHER = 8 };

static inline enum outcome outcome_of(intptr_t order) {
    return order == UNORDERED ? NEITHER : order < 0 ? LESS : order > 0 ? GREATER : EQUAL;
}

static __attribute__((noinline)) value test_blocks(value left, value right, unsigned wanted) {
    intptr_t order = order_values(left, right, false);
    return failed(order) ? raise_failure(order) : Val_bool(outcome_of(order) & wanted);
}

PRIMITIVE value caml_equal(value left, value right) {
    return Is_long(left & right) ? Val_bool(left == right) : test_blocks(left, right, EQUAL);
}

PRIMITIVE value caml_notequal(value left, value right) {
    return Is_long(left & right) ? Val_bool(left != right) : test_blocks(left, right, ~EQUAL);
}

PRIMITIVE value caml_lessthan(value left, value right) {
    return Is_long(left & right) ? Val_bool(left < right) : test_blocks(left, right, LESS);
}

PRIMITIVE value caml_lessequal(value left, value right) {
    return Is_long(left & right) ? Val_bool(left <= right) : test_blocks(left, right, LESS | EQUAL);
}

PRIMITIVE value caml_greaterthan(value left, value right) {
    return Is_long(left & right) ? Val_bool(left > right) : test_blocks(left, right, GREATER);
}

PRIMITIVE value caml_greaterequal(value left, value right) {
    if (Is_long(left & right)) return Val_bool(left >= right);
    return test_blocks(left, right, GREATER | EQUAL);
}

PRIMITIVE value caml_int_compare(value left, value right) {
    return Val_long(order_integers(left, right));
}
