/* Writes a value in the bytes that OCaml would choose. Fields that wait their turn go on an
 * explicit stack, and nothing is allocated in the heap. */
#include "numbering.h"

/* OCaml's limit, which also ends the writing of many cyclic values without sharing. */
enum { FIRST_DEPTH = 32, MAX_DEPTH = 1 << 26 };

/* The largest blocks of a 32-bit heap. */
enum { MAX_FIELDS_32 = 0x3FFFFF, MAX_FLOATS_32 = 0x1FFFFF, MAX_STRING_32 = 0xFFFFFB };

struct unwritten {
    const value *next, *end;
};

static inline void put_byte(struct writer *writer, unsigned byte) {
    *ml_append(writer, 1) = (unsigned char)byte;
}

static inline void put_item(struct writer *writer, enum code code, uint64_t number, size_t bytes) {
    unsigned char *item = ml_append(writer, 1 + bytes);
    item[0] = code;
    ml_store_big_endian(item + 1, number, bytes);
}

static inline void put_bytes(struct writer *writer, const void *bytes, size_t count) {
    memcpy(ml_append(writer, count), bytes, count);
}

static inline void put_length(struct writer *writer, size_t length, enum code code_8,
                              enum code code_32, enum code code_64) {
    if (length <= UINT8_MAX) put_item(writer, code_8, length, 1);
    else if (length <= UINT32_MAX) put_item(writer, code_32, length, 4);
    else put_item(writer, code_64, length, 8);
}

#define REQUIRE_ON_32_BITS(writer, fits, what)        \
    if (!(fits) && (writer)->flags & COMPAT_32)       \
    ml_stop_writing(writer, ml_failwith,              \
                    "output_value: " what " cannot be read back on 32-bit platform")
#define REFUSE(writer, what) ml_stop_writing(writer, ml_invalid_argument, "output_value: " what)

/* Counts a block and its header towards the sizes that the message's header states. */
static inline void count_words(struct writer *writer, size_t words_32, size_t words_64) {
    writer->words_32 += 1 + words_32;
    writer->words_64 += 1 + words_64;
}

static inline __attribute__((always_inline)) void put_int(struct writer *writer, intptr_t number) {
    if ((uintptr_t)number < 0x40) put_byte(writer, SHORT_INT + number);
    else if (number == (int8_t)number) put_item(writer, INT_8, number, 1);
    else if (number == (int16_t)number) put_item(writer, INT_16, number, 2);
    else if (number >= -(1 << 30) && number < 1 << 30) put_item(writer, INT_32, number, 4);
    else {
        REQUIRE_ON_32_BITS(writer, false, "integer");
        put_item(writer, INT_64, number, 8);
    }
}

/* A reference is a distance back, except where repeating the same bytes helps compression. */
static inline void put_reference(struct writer *writer, uint64_t number) {
    if (!(writer->flags & COMPRESSION)) number = writer->blocks - number;
    if (number > UINT8_MAX && number <= UINT16_MAX) put_item(writer, SHARED_16, number, 2);
    else put_length(writer, number, SHARED_8, SHARED_32, SHARED_64);
}

static inline void put_header(struct writer *writer, size_t size, unsigned tag) {
    if (tag < 16 && size < 8) {
        put_byte(writer, SHORT_BLOCK + (size << 4) + tag);
    } else if (size <= MAX_FIELDS_32) {
        put_item(writer, BLOCK_32, Static_header(size, tag), 4);
    } else {
        REQUIRE_ON_32_BITS(writer, false, "array");
        put_item(writer, BLOCK_64, Static_header(size, tag), 8);
    }
}

static inline void put_string(struct writer *writer, value string) {
    size_t length = ml_length(string);
    REQUIRE_ON_32_BITS(writer, length <= MAX_STRING_32, "string");
    if (length < 0x20) put_byte(writer, SHORT_STRING + length);
    else put_length(writer, length, STRING_8, STRING_32, STRING_64);
    put_bytes(writer, String_val(string), length);
    count_words(writer, length / 4 + 1, length / 8 + 1);
}

static inline void put_float(struct writer *writer, value box) {
    put_byte(writer, FLOAT);
    put_bytes(writer, &Double_val(box), sizeof(double));
    count_words(writer, 2, 1);
}

static void put_floats(struct writer *writer, value array) {
    size_t count = Wosize_val(array);
    REQUIRE_ON_32_BITS(writer, count <= MAX_FLOATS_32, "float array");
    put_length(writer, count, FLOATS_8, FLOATS_32, FLOATS_64);
    put_bytes(writer, &Double_field(array, 0), count * sizeof(double));
    count_words(writer, 2 * count, count);
}

static void put_custom(struct writer *writer, value block) {
    const struct custom_operations *kind = Custom_ops_val(block);
    const struct custom_fixed_length *fixed = kind->fixed_length;
    if (!kind->serialize) REFUSE(writer, "abstract value (Custom)");
    put_byte(writer, fixed ? FIXED_CUSTOM : SIZED_CUSTOM);
    put_bytes(writer, kind->identifier, strlen(kind->identifier) + 1);
    size_t sizes_at = writer->next - writer->start;
    if (!fixed) ml_append(writer, 4 + 8);

    uintptr_t bytes_32, bytes_64;
    ml_writer = writer;
    kind->serialize(block, &bytes_32, &bytes_64);
    if (!fixed) {
        ml_store_big_endian(writer->start + sizes_at, bytes_32, 4);
        ml_store_big_endian(writer->start + sizes_at + 4, bytes_64, 8);
    } else if ((intptr_t)bytes_32 != fixed->bytes_32 || (intptr_t)bytes_64 != fixed->bytes_64) {
        passlab_fail(2, "output_value: incorrect fixed sizes specified by %s", kind->identifier);
    }
    count_words(writer, 1 + (bytes_32 + 3) / 4, 1 + (bytes_64 + 7) / 8);
}

static void put_code_address(struct writer *writer, uintptr_t address) {
    if (!(writer->flags & CLOSURES)) REFUSE(writer, "functional value");
    if (!ml_is_code_address(address)) REFUSE(writer, "abstract value (outside heap)");
    put_item(writer, CODE_ADDRESS_32, address, 4);
    put_bytes(writer, ml_executable_identity(), IDENTITY_BYTES);
}

/* Writes a closure's fields up to its environment, and returns how many they are. */
static __attribute__((noinline)) size_t put_functions(struct writer *writer, value closure) {
    size_t field = 0;
    while (field < Start_env_closinfo(Field(closure, 1))) {
        if (field > 0) put_int(writer, Long_val(Field(closure, field++)));
        put_code_address(writer, Field(closure, field++));
        value info = Field(closure, field++);
        put_int(writer, Long_val(info));
        if (ml_has_second_entry(info)) put_code_address(writer, Field(closure, field++));
    }
    return field;
}

static inline void put_leaf(struct writer *writer, value block) {
    switch (Tag_val(block)) {
        case String_tag: put_string(writer, block); break;
        case Double_tag: put_float(writer, block); break;
        case Double_array_tag: put_floats(writer, block); break;
        case Custom_tag: put_custom(writer, block); break;
        default: REFUSE(writer, "abstract value (Abstract)");
    }
}

/* Whether a forced lazy value would be mistaken for something else without its Forward block. */
static bool needs_forward(value result) {
    if (Is_long(result)) return false;
    unsigned tag = Tag_val(result);
    return tag == Forward_tag || tag == Lazy_tag || tag == Forcing_tag || tag == Double_tag;
}

/* Writes all of a value but the fields that it returns. */
static inline struct unwritten put_start(struct writer *writer, value v) {
    const struct unwritten none = {NULL, NULL};
    for (;;) {
        if (Is_long(v) || v == 0) {
            put_int(writer, Long_val(v));
            return none;
        }
        if (Tag_val(v) != Forward_tag || needs_forward(Field(v, 0))) break;
        v = Field(v, 0);
    }
    if (Tag_val(v) == Infix_tag) {
        put_item(writer, INFIX_32, Infix_offset_val(v), 4);
        v -= Infix_offset_val(v);
    }
    size_t size = Wosize_val(v);
    unsigned tag = Tag_val(v);
    const uint64_t *number;
    if (size == 0) {
        put_header(writer, 0, tag);
    } else if (!(writer->flags & NO_SHARING) && (number = meet(writer, v))) {
        put_reference(writer, *number);
    } else if (tag >= No_scan_tag) {
        put_leaf(writer, v);
    } else {
        if (tag == Cont_tag) REFUSE(writer, "continuation value");
        put_header(writer, size, tag);
        count_words(writer, size, size);
        size_t first = tag == Closure_tag ? put_functions(writer, v) : 0;
        return (struct unwritten){&Field(v, first), &Field(v, size)};
    }
    return none;
}

static __attribute__((noinline)) void grow_stack(struct writer *writer) {
    if (writer->stack_capacity == MAX_DEPTH) ml_stop_writing(writer, NULL, NULL);
    size_t capacity = writer->stack ? 2 * writer->stack_capacity : FIRST_DEPTH;
    writer->stack = ml_writer_resize(writer, writer->stack, capacity * sizeof *writer->stack);
    writer->stack_capacity = capacity;
}

void ml_write_value(struct writer *writer, value root) {
    struct unwritten now = {&root, &root + 1};
    for (size_t depth = 0;;) {
        struct unwritten fields = put_start(writer, *now.next++);
        if (fields.next != fields.end) {
            if (now.next != now.end) {
                if (depth == writer->stack_capacity) grow_stack(writer);
                writer->stack[depth++] = now;
            }
            now = fields;
        } else if (now.next == now.end) {
            if (depth == 0) return;
            now = writer->stack[--depth];
        }
    }
}
