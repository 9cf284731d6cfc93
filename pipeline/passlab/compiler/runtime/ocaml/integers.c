/* int, Int32, Int64 and Nativeint: printing, parsing, and the operations of their boxes.
 * A box holds its number sign-extended to a word. */
#include <emmintrin.h>

#include "marshal.h"

static int compare_boxes(value left, value right) {
    return (Boxed_integer(left) > Boxed_integer(right)) -
           (Boxed_integer(left) < Boxed_integer(right));
}

static intptr_t hash_int32(value box) { return (uint32_t)Boxed_integer(box); }

static intptr_t hash_int64(value box) {
    return (uint32_t)(Boxed_integer(box) >> 32 ^ Boxed_integer(box));
}

static intptr_t hash_nativeint(value box) {
    return hash_int64(box) ^ (uint32_t)(Boxed_integer(box) >> 63);
}

static void serialize_int32(value box, uintptr_t *bytes_32, uintptr_t *bytes_64) {
    caml_serialize_int_4((int32_t)Boxed_integer(box));
    *bytes_32 = *bytes_64 = 4;
}

static uintptr_t deserialize_int32(void *data) {
    *(int64_t *)data = caml_deserialize_sint_4();
    return 4;
}

static void serialize_int64(value box, uintptr_t *bytes_32, uintptr_t *bytes_64) {
    caml_serialize_int_8(Boxed_integer(box));
    *bytes_32 = *bytes_64 = 8;
}

static uintptr_t deserialize_int64(void *data) {
    *(int64_t *)data = caml_deserialize_sint_8();
    return 8;
}

enum { NARROW = 1, WIDE = 2 };

static void serialize_nativeint(value box, uintptr_t *bytes_32, uintptr_t *bytes_64) {
    bool narrow = Boxed_integer(box) == (int32_t)Boxed_integer(box);
    caml_serialize_int_1(narrow ? NARROW : WIDE);
    if (narrow) caml_serialize_int_4((int32_t)Boxed_integer(box));
    else caml_serialize_int_8(Boxed_integer(box));
    *bytes_32 = 4;
    *bytes_64 = 8;
}

static uintptr_t deserialize_nativeint(void *data) {
    int width = caml_deserialize_uint_1();
    if (width != NARROW && width != WIDE)
        caml_deserialize_error("input_value: ill-formed native integer");
    *(int64_t *)data = width == NARROW ? caml_deserialize_sint_4() : caml_deserialize_sint_8();
    return 8;
}

#define BOX_OPERATIONS(type, name, bytes_32, bytes_64)                            \
    static const struct custom_fixed_length type##_length = {bytes_32, bytes_64}; \
    const struct custom_operations caml_##type##_ops = {                          \
        .identifier = name,                                                       \
        .compare = compare_boxes,                                                 \
        .hash = hash_##type,                                                      \
        .serialize = serialize_##type,                                            \
        .deserialize = deserialize_##type,                                        \
        .fixed_length = &type##_length,                                           \
    }

BOX_OPERATIONS(int32, "_i", 4, 4);
BOX_OPERATIONS(int64, "_j", 8, 8);
BOX_OPERATIONS(nativeint, "_n", 4, 8);

static inline uint64_t all_ones(int bits) { return UINT64_MAX >> (64 - bits); }

static value decimal(int64_t number) {
    char text[20], *end = text + sizeof text, *start = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do *--start = (char)('0' + rest % 10);
    while ((rest /= 10) != 0);
    if (number < 0) *--start = '-';
    return ml_copy_bytes(start, end - start);
}

/* `format` is one C conversion, perhaps with OCaml's size letter before its last letter. */
static value format_integer(value format, int64_t number, int bits) {
    char c_format[32];
    size_t length = ml_length(format);
    if (length < 2 || length + 2 >= sizeof c_format)
        return ml_invalid_argument("format_int: format too long");
    char conversion = String_val(format)[--length], size = String_val(format)[length - 1];
    if (size == 'l' || size == 'L' || size == 'n') length--;
    bool is_signed = conversion == 'd' || conversion == 'i';
    if (is_signed && length == 1) return decimal(number);
    memcpy(mempcpy(c_format, String_val(format), length), (char[]){'l', conversion, '\0'}, 3);
    return ml_sprintf(c_format, is_signed ? (uint64_t)number : number & all_ones(bits));
}

PRIMITIVE value caml_format_int(value format, value number) {
    return format_integer(format, Long_val(number), 63);
}

PRIMITIVE value caml_int32_format(value format, value box) {
    return format_integer(format, Boxed_integer(box), 32);
}

PRIMITIVE value caml_int64_format(value format, value box) {
    return format_integer(format, Boxed_integer(box), 64);
}

PRIMITIVE value caml_nativeint_format(value format, value box) {
    return format_integer(format, Boxed_integer(box), 64);
}

static unsigned digit_value(char c) {
    if (c >= '0' && c <= '9') return c - '0';
    char lower = c | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : 16;
}

/* The base that a prefix such as 0x chooses, or zero if there is no prefix. */
static unsigned prefix_base(const char *text) {
    if (text[0] != '0') return 0;
    switch (text[1] | 0x20) {
        case 'x': return 16;
        case 'u': return 10;
        case 'o': return 8;
        case 'b': return 2;
        default: return 0;
    }
}

/* With a prefix a number may use the sign bit too, and then wraps. */
static bool parse_integer(value string, int bits, int64_t *number) {
    const char *text = String_val(string), *end = text + ml_length(string);
    bool negative = *text == '-';
    if (negative || *text == '+') text++;
    unsigned base = prefix_base(text);
    uint64_t magnitude = 0, largest = base ? all_ones(bits) : all_ones(bits - 1) + negative;
    if (base) text += 2;
    else base = 10;
    if (digit_value(*text) >= base) return false;
    for (; text < end; text++) {
        if (*text == '_') continue;
        unsigned digit = digit_value(*text);
        if (digit >= base || __builtin_mul_overflow(magnitude, base, &magnitude) ||
            __builtin_add_overflow(magnitude, digit, &magnitude))
            return false;
    }
    *number = (int64_t)(negative ? -magnitude : magnitude);
    return magnitude <= largest;
}

PRIMITIVE value caml_int_of_string(value string) {
    int64_t number;
    return parse_integer(string, 63, &number) ? Val_long(number) : ml_failwith("int_of_string");
}

PRIMITIVE value caml_int32_of_string(value string) {
    int64_t number;
    if (!parse_integer(string, 32, &number)) return ml_failwith("Int32.of_string");
    return ml_box_integer(&caml_int32_ops, (int32_t)number);
}

PRIMITIVE value caml_int64_of_string(value string) {
    int64_t number;
    if (!parse_integer(string, 64, &number)) return ml_failwith("Int64.of_string");
    return ml_box_integer(&caml_int64_ops, number);
}

PRIMITIVE value caml_nativeint_of_string(value string) {
    int64_t number;
    if (!parse_integer(string, 64, &number)) return ml_failwith("Nativeint.of_string");
    return ml_box_integer(&caml_nativeint_ops, number);
}

/* Out of range, a C cast is undefined; these give the processor's answer, as OCaml does. */
PRIMITIVE int32_t caml_int32_of_float_unboxed(double x) { return _mm_cvttsd_si32(_mm_set_sd(x)); }
PRIMITIVE int64_t caml_int64_of_float_unboxed(double x) { return _mm_cvttsd_si64(_mm_set_sd(x)); }
PRIMITIVE int64_t caml_nativeint_of_float_unboxed(double x) {
    return caml_int64_of_float_unboxed(x);
}

PRIMITIVE double caml_int32_to_float_unboxed(int32_t n) { return n; }
PRIMITIVE double caml_int64_to_float_unboxed(int64_t n) { return (double)n; }
PRIMITIVE double caml_nativeint_to_float_unboxed(int64_t n) { return (double)n; }

union single {
    float number;
    int32_t bits;
};
union twice {
    double number;
    int64_t bits;
};

PRIMITIVE int32_t caml_int32_bits_of_float_unboxed(double x) {
    return (union single){.number = (float)x}.bits;
}

PRIMITIVE double caml_int32_float_of_bits_unboxed(int32_t bits) {
    return (union single){.bits = bits}.number;
}

PRIMITIVE int64_t caml_int64_bits_of_float_unboxed(double x) {
    return (union twice){.number = x}.bits;
}

PRIMITIVE double caml_int64_float_of_bits_unboxed(int64_t bits) {
    return (union twice){.bits = bits}.number;
}
