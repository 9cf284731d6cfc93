/* Whole messages from channels, strings and C's memory: the header and decompression.
 * Everything is freed before an exception is raised, because raising need not return to a stub. */
#include <stdio.h>
#include <stdlib.h>

#include "channel.h"
#include "marshal.h"

/* Set by compiler-libs. Returns how many bytes it produced. */
size_t (*caml_intern_decompress_input)(unsigned char *target, uintptr_t room,
                                       const unsigned char *source, uintptr_t count);

/* The bytes that tell a header's length, and Marshal.header_size, which tell a message's. */
enum { PREFIX_BYTES = 5, SIZING_BYTES = 16 };

struct header {
    size_t bytes, body_bytes, plain_bytes, blocks;
    bool compressed;
};

struct cursor {
    const unsigned char *bytes;
    size_t at, available;
    bool overflowed;
};

/* Bytes that are not available read as zero. */
static inline uint64_t next_number(struct cursor *cursor, size_t bytes) {
    size_t at = cursor->at;
    cursor->at += bytes;
    return cursor->at <= cursor->available ? ml_load_big_endian(cursor->bytes + at, bytes) : 0;
}

static uint64_t next_digits(struct cursor *cursor) {
    uint64_t number = 0, digit;
    do {
        digit = next_number(cursor, 1);
        cursor->overflowed |= number >> 57 != 0;
        number = number << 7 | (digit & 0x7F);
    } while (digit & 0x80);
    return number;
}

/* What is wrong with the header, or NULL. Its length is set in either case. */
static const char *parse_header(const void *bytes, size_t available, struct header *header) {
    struct cursor cursor = {bytes, 0, available, false};
    uint32_t magic = (uint32_t)next_number(&cursor, 4);
    *header = (struct header){.bytes = SMALL_HEADER_BYTES};
    if (magic == MAGIC_SMALL) {
        header->body_bytes = header->plain_bytes = next_number(&cursor, 4);
        header->blocks = next_number(&cursor, 4);
    } else if (magic == MAGIC_BIG) {
        header->bytes = BIG_HEADER_BYTES;
        next_number(&cursor, 4);
        header->body_bytes = header->plain_bytes = next_number(&cursor, 8);
        header->blocks = next_number(&cursor, 8);
    } else if (magic == MAGIC_COMPRESSED) {
        size_t length = next_number(&cursor, 1) & MAX_HEADER_BYTES;
        if (length <= PREFIX_BYTES) return "bad object";
        header->bytes = length;
        header->compressed = true;
        header->body_bytes = next_digits(&cursor);
        header->plain_bytes = next_digits(&cursor);
        header->blocks = next_digits(&cursor);
    } else {
        return "bad object";
    }
    return cursor.overflowed ? "object too large to be read back on this platform" : NULL;
}

static value fail(const char *name, const char *reason) {
    char message[128];
    snprintf(message, sizeof message, "%s: %s", name, reason);
    return ml_failwith(message);
}

static void *allocate(struct reader *reader, size_t bytes) {
    void *memory = malloc(bytes);
    if (!memory && bytes > 0) ml_reader_out_of_memory(reader);
    return memory;
}

static void decompress(struct reader *reader, const struct header *header, void **plain) {
    if (!caml_intern_decompress_input)
        ml_stop_reading(reader, "%s: compressed object, cannot decompress", reader->name);
    size_t bytes = header->plain_bytes;
    *plain = allocate(reader, bytes);
    if (caml_intern_decompress_input(*plain, bytes, reader->next, header->body_bytes) != bytes)
        ml_stop_reading(reader, "%s: decompression error", reader->name);
    reader->next = *plain;
}

static __attribute__((noinline)) value read_body(struct reader *reader, const struct header *header,
                                                 void **plain) {
    if (header->compressed) decompress(reader, header, plain);
    reader->end = reader->next + header->plain_bytes;
    /* A block takes at least a byte, whatever a damaged header claims. */
    size_t blocks = header->blocks < header->plain_bytes ? header->blocks : header->plain_bytes;
    if (blocks > Max_allocated_words) ml_reader_out_of_memory(reader);
    if (blocks > 0) reader->blocks = allocate(reader, blocks * sizeof(value));
    reader->block_capacity = blocks;
    return ml_read_value(reader);
}

static __attribute__((noinline)) value try_to_read(struct reader *reader,
                                                   const struct header *header, void **plain) {
    struct passlab_frame *frame = passlab_top_frame;
    struct ml_local_roots *stubs_roots = ml_state.local_roots;
    if (setjmp(reader->escape) == 0) return read_body(reader, header, plain);
    passlab_top_frame = frame;
    ml_state.local_roots = stubs_roots;
    return RAISED;
}

/* Frees `owned`, which may be NULL. */
static value decode(const char *name, const struct header *header, const void *body, void *owned) {
    struct reader reader = {.next = body, .name = name, .compressed = header->compressed};
    void *plain = NULL;
    value result = try_to_read(&reader, header, &plain);
    free(reader.stack);
    free(reader.blocks);
    free(reader.custom_data);
    free(plain);
    free(owned);
    if (result != RAISED) return result;
    return reader.out_of_memory ? ml_raise(Exception(Out_of_memory)) : ml_failwith(reader.message);
}

/* Fewer than `count` only at the end of the file. Negative on an error. */
static ssize_t read_fully(struct channel *channel, unsigned char *target, size_t count) {
    size_t done = 0;
    while (done < count) {
        ssize_t part = ml_read(channel, target + done, count - done);
        if (part < 0) return part;
        if (part == 0) break;
        done += part;
    }
    return done;
}

static value cut_short(ssize_t count) {
    return count < 0 ? ml_io_error() : ml_failwith("input_value: truncated object");
}

PRIMITIVE value caml_input_value(value block) {
    struct channel *channel = Channel(block);
    unsigned char bytes[MAX_HEADER_BYTES];
    struct header header;
    ssize_t count = read_fully(channel, bytes, PREFIX_BYTES);
    if (count == 0) return ml_raise(Exception(End_of_file));
    if (count != PREFIX_BYTES) return cut_short(count);
    parse_header(bytes, PREFIX_BYTES, &header);
    count = read_fully(channel, bytes + PREFIX_BYTES, header.bytes - PREFIX_BYTES);
    if (count != (ssize_t)header.bytes - PREFIX_BYTES) return cut_short(count);
    const char *fault = parse_header(bytes, header.bytes, &header);
    if (fault) return fail("input_value", fault);

    unsigned char *body = malloc(header.body_bytes);
    if (!body) return ml_raise(Exception(Out_of_memory));
    count = read_fully(channel, body, header.body_bytes);
    if (count == (ssize_t)header.body_bytes) return decode("input_value", &header, body, body);
    free(body);
    return cut_short(count);
}

static bool fits(const struct header *header, size_t available) {
    return header->bytes <= available && header->body_bytes <= available - header->bytes;
}

value caml_input_val_from_bytes(value bytes, intptr_t first) {
    const char *name = "input_val_from_string", *start = String_val(bytes) + first;
    size_t available = ml_length(bytes) - first;
    struct header header;
    const char *fault = parse_header(start, available, &header);
    if (fault) return fail(name, fault);
    if (!fits(&header, available)) return fail(name, "bad length");
    PASSLAB_ROOTS(&bytes); /* a stub need not have rooted it */
    return decode(name, &header, start + header.bytes, NULL);
}

PRIMITIVE value caml_input_value_from_bytes(value bytes, value first) {
    return caml_input_val_from_bytes(bytes, Long_val(first));
}

value caml_input_value_from_block(const char *start, intptr_t available) {
    struct header header;
    const char *fault = parse_header(start, available, &header);
    if (fault) return fail("input_value_from_block", fault);
    if (!fits(&header, available)) return fail("input_val_from_block", "bad length");
    return decode("input_val_from_block", &header, start + header.bytes, NULL);
}

value caml_input_value_from_malloc(char *memory, intptr_t first) {
    struct header header;
    const char *start = memory + first, *fault = parse_header(start, MAX_HEADER_BYTES, &header);
    if (!fault) return decode("input_val_from_block", &header, start + header.bytes, memory);
    free(memory);
    return fail("input_value_from_malloc", fault);
}

PRIMITIVE value caml_marshal_data_size(value bytes, value first) {
    struct header header;
    const char *fault = parse_header(Bytes_val(bytes) + Long_val(first), SIZING_BYTES, &header);
    if (fault) return fail("Marshal.data_size", fault);
    return Val_long(header.bytes + header.body_bytes - SIZING_BYTES);
}
