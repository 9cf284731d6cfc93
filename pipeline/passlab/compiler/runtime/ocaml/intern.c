/* Builds a value from a message's body, without recursion. Each block is stored in its parent
 * before the next is allocated, so one root keeps them all alive. Unread fields are zero. */
#include <stdlib.h>

#include "marshal.h"

value caml_set_oo_id(value object);

enum { FIRST_DEPTH = 32, OBJECT_ID = 1 };

/* A value, and those of its fields that are still to be read. */
struct unread {
    value v;
    size_t next, end;
};

static inline struct unread complete(value v) { return (struct unread){v, 0, 0}; }

static inline value numbered(struct reader *reader, value block) {
    if (reader->block_count < reader->block_capacity) reader->blocks[reader->block_count++] = block;
    else if (reader->blocks) ml_ill_formed(reader);
    return block;
}

static inline struct unread read_reference(struct reader *reader, size_t bytes) {
    uint64_t number = ml_take_number(reader, bytes);
    if (!reader->compressed) number = reader->block_count - number;
    if (number >= reader->block_count) ml_ill_formed(reader);
    return complete(reader->blocks[number]);
}

static inline struct unread read_string(struct reader *reader, size_t length) {
    return complete(numbered(reader, ml_copy_bytes(ml_take(reader, length, 1), length)));
}

static inline struct unread read_floats(struct reader *reader, unsigned tag, size_t count,
                                        bool swapped) {
    const unsigned char *bytes = ml_take(reader, count, sizeof(double));
    value block = count ? passlab_alloc_raw(count, tag) : Atom(0);
    if (swapped) ml_copy_swapped((void *)block, bytes, count, sizeof(double));
    else memcpy((void *)block, bytes, count * sizeof(double));
    return complete(numbered(reader, block));
}

static struct unread read_float_array(struct reader *reader, size_t bytes, bool swapped) {
    return read_floats(reader, Double_array_tag, ml_take_number(reader, bytes), swapped);
}

/* The number that follows a code from INT_8 to INT_64. */
static inline value read_int(struct reader *reader, unsigned code) {
    size_t bytes = (size_t)1 << (code - INT_8), unused = 64 - 8 * bytes;
    return Val_long((int64_t)(ml_take_number(reader, bytes) << unused) >> unused);
}

static value read_closure_word(struct reader *reader) {
    unsigned code = ml_take_number(reader, 1);
    if (code >= SHORT_INT && code < SHORT_BLOCK) return Val_long(code - SHORT_INT);
    if (code > INT_64) ml_ill_formed(reader);
    return read_int(reader, code);
}

static value read_code_address(struct reader *reader) {
    if (ml_take_number(reader, 1) != CODE_ADDRESS_32) ml_ill_formed(reader);
    uintptr_t address = ml_take_number(reader, 4);
    const unsigned char *identity = ml_take(reader, IDENTITY_BYTES, 1);
    if (memcmp(identity, ml_executable_identity(), IDENTITY_BYTES) || !ml_is_code_address(address))
        ml_stop_reading(reader, "input_value: unknown code module %016lX%016lX",
                        ml_load_big_endian(identity, 8), ml_load_big_endian(identity + 8, 8));
    return (value)address;
}

/* The collector needs a closure's functions to find its environment, so they are read at once. */
static __attribute__((noinline)) struct unread read_closure(struct reader *reader, size_t size) {
    value closure = numbered(reader, passlab_alloc(size, Closure_tag));
    size_t field = 0;
    do {
        if (field + (field > 0) + 2 > size) ml_ill_formed(reader);
        if (field > 0) {
            read_closure_word(reader); /* it may have a static block's colour */
            Field(closure, field) = (value)Make_header(field + 1, Infix_tag);
            field++;
        }
        Field(closure, field++) = read_code_address(reader);
        value info = Field(closure, field++) = read_closure_word(reader);
        if (!ml_has_second_entry(info)) continue;
        if (field == size) ml_ill_formed(reader);
        Field(closure, field++) = read_code_address(reader);
    } while (field < Start_env_closinfo(Field(closure, 1)));
    if (field != Start_env_closinfo(Field(closure, 1))) ml_ill_formed(reader);
    return (struct unread){closure, field, size};
}

static inline struct unread start_block(struct reader *reader, size_t size, unsigned tag) {
    if (size == 0) return complete(Atom(tag));
    if (size > 4) return (struct unread){numbered(reader, passlab_alloc(size, tag)), 0, size};
    value block = passlab_alloc_raw(size, tag); /* four stores cost less than a call of memset */
    Field(block, 0) = Field(block, (size - 1) / 2) = 0;
    Field(block, size / 2) = Field(block, size - 1) = 0;
    return (struct unread){numbered(reader, block), 0, size};
}

static struct unread start_long_block(struct reader *reader, header_t header) {
    size_t size = Wosize_hd(header);
    unsigned tag = Tag_hd(header);
    ml_expect(reader, size, 1);
    if (size == 0) return complete(Atom(tag));
    if (tag >= No_scan_tag || tag == Infix_tag || tag == Cont_tag) ml_ill_formed(reader);
    return tag == Closure_tag ? read_closure(reader, size) : start_block(reader, size, tag);
}

static inline struct unread read_start(struct reader *reader, unsigned code) {
    if (code >= SHORT_BLOCK) return start_block(reader, code >> 4 & 7, code & 15);
    if (code >= SHORT_INT) return complete(Val_long(code - SHORT_INT));
    if (code >= SHORT_STRING) return read_string(reader, code - SHORT_STRING);
    switch (code) {
        case INT_8: return complete(read_int(reader, INT_8));
        case INT_16: return complete(read_int(reader, INT_16));
        case INT_32: return complete(read_int(reader, INT_32));
        case INT_64: return complete(read_int(reader, INT_64));
        case SHARED_8: return read_reference(reader, 1);
        case SHARED_16: return read_reference(reader, 2);
        case SHARED_32: return read_reference(reader, 4);
        case SHARED_64: return read_reference(reader, 8);
        case BLOCK_32: return start_long_block(reader, ml_take_number(reader, 4));
        case BLOCK_64: return start_long_block(reader, ml_take_number(reader, 8));
        case STRING_8: return read_string(reader, ml_take_number(reader, 1));
        case STRING_32: return read_string(reader, ml_take_number(reader, 4));
        case STRING_64: return read_string(reader, ml_take_number(reader, 8));
        case FLOAT: return read_floats(reader, Double_tag, 1, false);
        case SWAPPED_FLOAT: return read_floats(reader, Double_tag, 1, true);
        case FLOATS_8: return read_float_array(reader, 1, false);
        case FLOATS_32: return read_float_array(reader, 4, false);
        case FLOATS_64: return read_float_array(reader, 8, false);
        case SWAPPED_FLOATS_8: return read_float_array(reader, 1, true);
        case SWAPPED_FLOATS_32: return read_float_array(reader, 4, true);
        case SWAPPED_FLOATS_64: return read_float_array(reader, 8, true);
        case SIZED_CUSTOM: return complete(numbered(reader, ml_read_custom(reader, false)));
        case FIXED_CUSTOM: return complete(numbered(reader, ml_read_custom(reader, true)));
        case OBSOLETE_CUSTOM:
            ml_stop_reading(reader,
                            "%s: custom blocks serialized with OCaml 4.08.0 (or prior) are no "
                            "longer supported",
                            reader->name);
        default: ml_ill_formed(reader);
    }
}

static __attribute__((noinline)) value inner_function(struct reader *reader, value closure,
                                                      size_t offset) {
    if (Is_long(closure) || Tag_val(closure) != Closure_tag || offset % sizeof(value) != 0 ||
        offset / sizeof(value) >= Wosize_val(closure) ||
        Hd_val(closure + offset) != Make_header(offset / sizeof(value), Infix_tag))
        ml_ill_formed(reader);
    return closure + offset;
}

static __attribute__((noinline)) void grow_stack(struct reader *reader) {
    size_t capacity = reader->stack ? 2 * reader->stack_capacity : FIRST_DEPTH;
    struct unread *stack = realloc(reader->stack, capacity * sizeof *stack);
    if (!stack) ml_reader_out_of_memory(reader);
    reader->stack = stack;
    reader->stack_capacity = capacity;
}

static inline void push(struct reader *reader, size_t depth, struct unread fields) {
    if (depth == reader->stack_capacity) grow_stack(reader);
    reader->stack[depth] = fields;
}

/* Predefined exceptions have negative ids, and keep them. */
static inline void renew_id(value object) {
    if (Is_long(Field(object, OBJECT_ID)) && Field(object, OBJECT_ID) > 0) caml_set_oo_id(object);
}

value ml_read_value(struct reader *reader) {
    struct {
        header_t header;
        value root;
    } holder = {Static_header(1, 0), Val_unit};
    PASSLAB_ROOTS(&holder.root);
    struct unread now = {(value)&holder.root, 0, 1};
    for (size_t depth = 0;;) {
        unsigned code = ml_take_number(reader, 1);
        size_t offset = 0;
        if (code == INFIX_32) {
            offset = ml_take_number(reader, 4);
            code = ml_take_number(reader, 1);
        }
        struct unread item = read_start(reader, code);
        value v = offset ? inner_function(reader, item.v, offset) : item.v;
        if (Is_long(v)) Field(now.v, now.next++) = v;
        else passlab_write(now.v, now.next++, v);

        if (item.next != item.end) {
            if (now.next != now.end) push(reader, depth++, now);
            now = item;
            /* Reading pauses after an object's id, so that ids are renewed in OCaml's order. */
            if (Tag_val(now.v) == Object_tag && now.end > OBJECT_ID) {
                push(reader, depth++, (struct unread){now.v, OBJECT_ID + 1, now.end});
                now.end = OBJECT_ID + 1;
            }
        }
        while (now.next == now.end) {
            if (depth == 0) return holder.root;
            now = reader->stack[--depth];
            if (now.next == OBJECT_ID + 1 && Tag_val(now.v) == Object_tag) renew_id(now.v);
        }
    }
}
