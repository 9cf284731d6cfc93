/* Whole messages for channels, strings and C's memory: flags, compression and the header.
 * Everything is freed before an exception is raised, because raising need not return to a stub. */
#include <stdlib.h>

#include "channel.h"
#include "marshal.h"

/* Set by compiler-libs. It frees the blocks that it is given and leaves others in their place. */
bool (*caml_extern_compress_output)(struct caml_output_block **blocks);

struct message {
    struct writer writer;
    unsigned char header[MAX_HEADER_BYTES];
    size_t header_bytes, body_bytes;
};

static unsigned flag_bits(value list) {
    unsigned bits = 0;
    for (; list != Val_emptylist; list = Field(list, 1)) bits |= 1u << Long_val(Field(list, 0));
    return caml_extern_compress_output ? bits : bits & ~COMPRESSION;
}

static void add_number(struct message *message, uint64_t number, size_t bytes) {
    ml_store_big_endian(message->header + message->header_bytes, number, bytes);
    message->header_bytes += bytes;
}

/* Seven bits to a byte, whose top bit says that more follow. */
static void add_digits(struct message *message, uint64_t number) {
    for (int shift = (63 - __builtin_clzll(number | 1)) / 7 * 7; shift >= 0; shift -= 7)
        add_number(message, (number >> shift & 0x7F) | (shift ? 0x80 : 0), 1);
}

static void compress(struct message *message) {
    struct writer *writer = &message->writer;
    if (!caml_extern_compress_output(&writer->output)) ml_stop_writing(writer, NULL, NULL);
    message->body_bytes = 0;
    for (struct caml_output_block *block = writer->output; block; block = block->next)
        message->body_bytes += block->end - block->data;
}

static void finish(struct message *message) {
    struct writer *writer = &message->writer;
    size_t plain_bytes = message->body_bytes = writer->next - writer->start;
    if (writer->output) writer->output->end = writer->next;
    if (writer->flags & COMPRESSION) compress(message);
    bool big = (plain_bytes | message->body_bytes | writer->words_32 | writer->words_64) >> 32;
    if (big && writer->flags & COMPAT_32)
        ml_stop_writing(writer, ml_failwith,
                        "output_value: object too big to be read back on 32-bit platform");
    if (writer->flags & COMPRESSION) {
        add_number(message, MAGIC_COMPRESSED, 4);
        size_t length_at = message->header_bytes++;
        add_digits(message, message->body_bytes);
        add_digits(message, plain_bytes);
        add_digits(message, writer->blocks);
        add_digits(message, writer->words_32);
        add_digits(message, writer->words_64);
        message->header[length_at] = (unsigned char)message->header_bytes;
    } else {
        size_t width = big ? 8 : 4;
        add_number(message, big ? (uint64_t)MAGIC_BIG << 32 : MAGIC_SMALL, width);
        add_number(message, plain_bytes, width);
        add_number(message, writer->blocks, width);
        if (!big) add_number(message, writer->words_32, width);
        add_number(message, writer->words_64, width);
    }
}

static void free_output(struct message *message) {
    for (struct caml_output_block *block = message->writer.output, *next; block; block = next) {
        next = block->next;
        free(block);
    }
}

static __attribute__((noinline)) bool try_to_write(struct message *message, value v) {
    if (setjmp(message->writer.escape)) return false;
    ml_write_value(&message->writer, v);
    finish(message);
    return true;
}

/* Completes a message that has only its flags, and perhaps the memory for its body. */
static value compose(struct message *message, value v) {
    struct writer *writer = &message->writer;
    bool written = try_to_write(message, v);
    free(writer->stack);
    free(writer->numbering.spans);
    free(writer->numbering.numbers);
    if (written) return Val_unit;
    free_output(message);
    return writer->raise ? writer->raise(writer->message) : ml_raise(Exception(Out_of_memory));
}

static void move_to(void *target, struct message *message) {
    target = mempcpy(target, message->header, message->header_bytes);
    for (struct caml_output_block *block = message->writer.output; block; block = block->next)
        target = mempcpy(target, block->data, block->end - block->data);
    free_output(message);
}

PRIMITIVE value caml_output_value(value channel, value v, value flags) {
    struct message message = {.writer.flags = flag_bits(flags)};
    if (compose(&message, v) == RAISED) return RAISED;
    value result = ml_write(Channel(channel), message.header, message.header_bytes);
    struct caml_output_block *block = message.writer.output;
    for (; block && result != RAISED; block = block->next)
        result = ml_write(Channel(channel), block->data, block->end - block->data);
    free_output(&message);
    return result;
}

PRIMITIVE value caml_output_value_to_bytes(value v, value flags) {
    struct message message = {.writer.flags = flag_bits(flags)};
    if (compose(&message, v) == RAISED) return RAISED;
    value bytes = ml_new_string(message.header_bytes + message.body_bytes);
    move_to(Bytes_val(bytes), &message);
    return bytes;
}

PRIMITIVE value caml_output_value_to_string(value v, value flags) {
    return caml_output_value_to_bytes(v, flags);
}

/* The body goes where it belongs after a small header, which nearly every message has. */
static value write_in_place(value v, value flags, unsigned char *target, size_t room) {
    unsigned char *body = target + SMALL_HEADER_BYTES;
    struct message message = {.writer = {.start = body, .next = body, .limit = target + room,
                                         .flags = flag_bits(flags) & ~COMPRESSION}};
    if (compose(&message, v) == RAISED) return RAISED;
    size_t total = message.header_bytes + message.body_bytes;
    if (total > room) return ml_failwith("Marshal.to_buffer: buffer overflow");
    if (message.header_bytes != SMALL_HEADER_BYTES)
        memmove(target + message.header_bytes, body, message.body_bytes);
    memcpy(target, message.header, message.header_bytes);
    return Val_long(total);
}

PRIMITIVE value caml_output_value_to_buffer(value bytes, value first, value room, value v,
                                            value flags) {
    return write_in_place(v, flags, Bytes_val(bytes) + Long_val(first), Long_val(room));
}

intptr_t caml_output_value_to_block(value v, value flags, char *target, intptr_t room) {
    return Long_val(write_in_place(v, flags, (unsigned char *)target, room));
}

void caml_output_value_to_malloc(value v, value flags, char **bytes, intptr_t *count) {
    struct message message = {.writer.flags = flag_bits(flags)};
    if (compose(&message, v) == RAISED) return;
    *count = message.header_bytes + message.body_bytes;
    *bytes = malloc(*count);
    if (*bytes) {
        move_to(*bytes, &message);
    } else {
        free_output(&message);
        ml_raise(Exception(Out_of_memory));
    }
}
