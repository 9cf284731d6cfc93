/* OCaml's marshalling format, and the state of one value's writing or reading. A message is a
 * header, then the value in preorder. Numbers are big-endian, but floats may have either order. */
#ifndef PASSLAB_OCAML_MARSHAL_H
#define PASSLAB_OCAML_MARSHAL_H

#include <setjmp.h>

#include "values.h"

#define MAGIC_COMPRESSED 0x8495A6BDu
#define MAGIC_SMALL 0x8495A6BEu
#define MAGIC_BIG 0x8495A6BFu
enum { SMALL_HEADER_BYTES = 20, BIG_HEADER_BYTES = 32, MAX_HEADER_BYTES = 63 };

/* An item's first byte. A suffix gives the bits of the number that follows. */
enum code {
    INT_8 = 0x00, INT_16 = 0x01, INT_32 = 0x02, INT_64 = 0x03,
    SHARED_8 = 0x04, SHARED_16 = 0x05, SHARED_32 = 0x06, SHARED_64 = 0x14,
    BLOCK_32 = 0x08, BLOCK_64 = 0x13,
    STRING_8 = 0x09, STRING_32 = 0x0A, STRING_64 = 0x15,
    FLOAT = 0x0C, FLOATS_8 = 0x0E, FLOATS_32 = 0x07, FLOATS_64 = 0x17,
    SWAPPED_FLOAT = 0x0B, SWAPPED_FLOATS_8 = 0x0D, SWAPPED_FLOATS_32 = 0x0F,
    SWAPPED_FLOATS_64 = 0x16,
    CODE_ADDRESS_32 = 0x10, INFIX_32 = 0x11,
    OBSOLETE_CUSTOM = 0x12, SIZED_CUSTOM = 0x18, FIXED_CUSTOM = 0x19,
    SHORT_STRING = 0x20, /* + length */
    SHORT_INT = 0x40,    /* + number */
    SHORT_BLOCK = 0x80,  /* + size << 4 + tag */
};

static inline void ml_store_big_endian(void *target, uint64_t number, size_t bytes) {
    number = __builtin_bswap64(number << (64 - 8 * bytes));
    memcpy(target, &number, bytes);
}

static inline uint64_t ml_load_big_endian(const void *source, size_t bytes) {
    uint64_t number = 0;
    memcpy(&number, source, bytes);
    return __builtin_bswap64(number) >> (64 - 8 * bytes);
}

/* Copies `count` numbers, and reverses the bytes of each. */
static inline void ml_copy_swapped(void *target, const void *source, size_t count, size_t bytes) {
    for (size_t at = 0; at < count * bytes; at += bytes) {
        uint64_t number = ml_load_big_endian((const char *)source + at, bytes);
        memcpy((char *)target + at, &number, bytes);
    }
}

/* A function in a closure has a code address, its arity and perhaps a second address. */
static inline bool ml_has_second_entry(value info) { return (uintptr_t)(info >> 56) > 1; }

enum { IDENTITY_BYTES = 16 };
/* A digest of this executable's code and constants. */
const unsigned char *ml_executable_identity(void);
bool ml_is_code_address(uintptr_t address);

/* Writing. */

/* In the order of Marshal.extern_flags, and then compiler-libs' Compression. */
enum { NO_SHARING = 1, CLOSURES = 2, COMPAT_32 = 4, COMPRESSION = 8 };

/* The unit in which the compression hook takes and returns bytes. */
struct caml_output_block {
    struct caml_output_block *next;
    unsigned char *end;
    unsigned char data[];
};

/* The number of each block that has been written, by its address. */
struct numbering {
    struct span *spans, *recent;
    size_t span_count, capacity;
    uint64_t *numbers;
};

struct writer {
    unsigned char *start, *next, *limit;
    struct caml_output_block *output; /* NULL while writing to the caller's memory */
    unsigned flags;
    uint64_t blocks, words_32, words_64;
    struct numbering numbering;
    struct unwritten *stack;
    size_t stack_capacity;
    jmp_buf escape;
    value (*raise)(const char *message); /* NULL for Out_of_memory */
    const char *message;
};

/* The writer to which caml_serialize_* append. */
extern struct writer *ml_writer;

_Noreturn void ml_stop_writing(struct writer *, value (*raise)(const char *), const char *message);
/* realloc, but writing stops if memory has run out. */
void *ml_writer_resize(struct writer *writer, void *memory, size_t bytes);
void ml_grow_output(struct writer *writer, size_t bytes);
void ml_write_value(struct writer *writer, value root);

/* Appends that many bytes, for the caller to fill. */
static inline unsigned char *ml_append(struct writer *writer, size_t bytes) {
    if (__builtin_expect(writer->next + bytes > writer->limit, 0)) ml_grow_output(writer, bytes);
    writer->next += bytes;
    return writer->next - bytes;
}

/* Reading. */

struct reader {
    const unsigned char *next, *end;
    const char *name; /* of the operation, for messages */
    bool compressed;
    value *blocks; /* in the order of reading; NULL if the message shares nothing */
    size_t block_count, block_capacity;
    void *custom_data; /* of a large custom block */
    struct unread *stack;
    size_t stack_capacity;
    jmp_buf escape;
    bool out_of_memory;
    char message[256];
};

/* The reader from which caml_deserialize_* take. */
extern struct reader *ml_reader;

_Noreturn void ml_stop_reading(struct reader *reader, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
_Noreturn void ml_reader_out_of_memory(struct reader *reader);
_Noreturn void ml_ill_formed(struct reader *reader);
value ml_read_value(struct reader *reader);
/* What follows SIZED_CUSTOM or FIXED_CUSTOM. */
value ml_read_custom(struct reader *reader, bool fixed);

/* Stops reading unless `count` items of that many bytes are left. */
static inline void ml_expect(struct reader *reader, size_t count, size_t bytes) {
    if (__builtin_expect(count > (size_t)(reader->end - reader->next) / bytes, 0))
        ml_ill_formed(reader);
}

static inline const unsigned char *ml_take(struct reader *reader, size_t count, size_t bytes) {
    ml_expect(reader, count, bytes);
    reader->next += count * bytes;
    return reader->next - count * bytes;
}

static inline uint64_t ml_take_number(struct reader *reader, size_t bytes) {
    return ml_load_big_endian(ml_take(reader, 1, bytes), bytes);
}

/* The part of caml/intext.h that the runtime's own custom blocks use. */

void caml_serialize_int_1(int number);
void caml_serialize_int_2(int number);
void caml_serialize_int_4(int32_t number);
void caml_serialize_int_8(int64_t number);
void caml_serialize_block_1(void *data, intptr_t count);
void caml_serialize_block_2(void *data, intptr_t count);
void caml_serialize_block_4(void *data, intptr_t count);
void caml_serialize_block_8(void *data, intptr_t count);

int caml_deserialize_uint_1(void);
int caml_deserialize_uint_2(void);
uint32_t caml_deserialize_uint_4(void);
int32_t caml_deserialize_sint_4(void);
int64_t caml_deserialize_sint_8(void);
void caml_deserialize_block_1(void *data, intptr_t count);
void caml_deserialize_block_2(void *data, intptr_t count);
void caml_deserialize_block_4(void *data, intptr_t count);
void caml_deserialize_block_8(void *data, intptr_t count);
_Noreturn void caml_deserialize_error(const char *message);

#endif
