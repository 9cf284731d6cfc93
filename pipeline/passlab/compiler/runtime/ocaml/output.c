/* Writing to channels. The bytes from `buffer` to `next` belong in the file at `offset`. */
#include <errno.h>
#include <unistd.h>

#include "bigarray.h"
#include "channel.h"

/* Writes at least once, so that a closed channel fails. What was not written stays buffered. */
static value drain(struct channel *channel) {
    do {
        size_t waiting = channel->next - channel->buffer;
        ssize_t count = write(channel->fd, channel->buffer, waiting);
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) return ml_io_error();
        memmove(channel->buffer, channel->buffer + count, waiting - count);
        channel->next -= count;
        channel->offset += count;
    } while (channel->next > channel->buffer);
    return Val_unit;
}

static value flush(struct channel *channel) {
    return channel->next > channel->buffer ? drain(channel) : Val_unit;
}

value ml_write(struct channel *channel, const unsigned char *bytes, size_t count) {
    while (count > 0) {
        size_t room = channel->buffer_end - channel->next, part = count < room ? count : room;
        channel->next = mempcpy(channel->next, bytes, part);
        bytes += part;
        count -= part;
        if (part == room && drain(channel) == RAISED) return RAISED;
    }
    return channel->unbuffered ? flush(channel) : Val_unit;
}

PRIMITIVE value caml_ml_flush(value block) { return flush(Channel(block)); }

PRIMITIVE value caml_ml_output(value block, value string, value first, value count) {
    return ml_write(Channel(block), Bytes_val(string) + Long_val(first), Long_val(count));
}

PRIMITIVE value caml_ml_output_bytes(value block, value bytes, value first, value count) {
    return caml_ml_output(block, bytes, first, count);
}

PRIMITIVE value caml_ml_output_bigarray(value block, value array, value first, value count) {
    const unsigned char *bytes = Bigarray(array)->data;
    return ml_write(Channel(block), bytes + Long_val(first), Long_val(count));
}

PRIMITIVE value caml_ml_output_char(value block, value character) {
    struct channel *channel = Channel(block);
    unsigned char byte = (unsigned char)Long_val(character);
    if (channel->unbuffered || channel->next == channel->buffer_end)
        return ml_write(channel, &byte, 1);
    *channel->next++ = byte;
    return Val_unit;
}

PRIMITIVE value caml_ml_output_int(value block, value number) {
    uint32_t big_endian = __builtin_bswap32((uint32_t)Long_val(number));
    return ml_write(Channel(block), (unsigned char *)&big_endian, sizeof big_endian);
}

PRIMITIVE value caml_ml_set_buffered(value block, value buffered) {
    Channel(block)->unbuffered = buffered == Val_false;
    return buffered == Val_false ? flush(Channel(block)) : Val_unit;
}

PRIMITIVE value caml_ml_is_buffered(value block) { return Val_bool(!Channel(block)->unbuffered); }

PRIMITIVE value caml_ml_pos_out(value block) {
    struct channel *channel = Channel(block);
    return Val_long(channel->offset + (channel->next - channel->buffer));
}

PRIMITIVE value caml_ml_pos_out_64(value block) {
    return ml_box_integer(&caml_int64_ops, Long_val(caml_ml_pos_out(block)));
}

static value seek_output(struct channel *channel, off_t position) {
    if (flush(channel) == RAISED) return RAISED;
    if (lseek(channel->fd, position, SEEK_SET) < 0) return ml_sys_error(NULL);
    channel->offset = position;
    return Val_unit;
}

PRIMITIVE value caml_ml_seek_out(value block, value position) {
    return seek_output(Channel(block), Long_val(position));
}

PRIMITIVE value caml_ml_seek_out_64(value block, value position) {
    return seek_output(Channel(block), Boxed_integer(position));
}
