/* Reading from channels. The bytes from `next` to `filled` are those just before `offset`. */
#include <errno.h>
#include <unistd.h>

#include "bigarray.h"
#include "channel.h"

/* Appends to the buffer with one read, and returns as read does. */
static ssize_t read_more(struct channel *channel) {
    ssize_t count;
    do count = read(channel->fd, channel->filled, channel->buffer_end - channel->filled);
    while (count < 0 && errno == EINTR);
    if (count > 0) {
        channel->filled += count;
        channel->offset += count;
    }
    return count;
}

ssize_t ml_read(struct channel *channel, void *target, size_t count) {
    if (count == 0) return 0;
    if (channel->next == channel->filled) {
        channel->next = channel->filled = channel->buffer;
        if (read_more(channel) < 0) return -1;
    }
    size_t available = channel->filled - channel->next;
    if (count > available) count = available;
    memcpy(target, channel->next, count);
    channel->next += count;
    return count;
}

PRIMITIVE value caml_ml_input(value block, value bytes, value first, value wanted) {
    ssize_t count = ml_read(Channel(block), Bytes_val(bytes) + Long_val(first), Long_val(wanted));
    return count < 0 ? ml_io_error() : Val_long(count);
}

PRIMITIVE value caml_ml_input_bigarray(value block, value array, value first, value wanted) {
    unsigned char *bytes = Bigarray(array)->data;
    ssize_t count = ml_read(Channel(block), bytes + Long_val(first), Long_val(wanted));
    return count < 0 ? ml_io_error() : Val_long(count);
}

PRIMITIVE value caml_ml_input_char(value block) {
    struct channel *channel = Channel(block);
    if (channel->next < channel->filled) return Val_long(*channel->next++);
    unsigned char byte;
    ssize_t count = ml_read(channel, &byte, 1);
    if (count < 0) return ml_io_error();
    return count == 0 ? ml_raise(Exception(End_of_file)) : Val_long(byte);
}

PRIMITIVE value caml_ml_input_int(value block) {
    uint32_t word = 0;
    for (size_t i = 0; i < sizeof word; i++) {
        value byte = caml_ml_input_char(block);
        if (byte == RAISED) return RAISED;
        word = word << 8 | (uint32_t)Long_val(byte);
    }
    return Val_long((int32_t)word);
}

/* The length of the next line, with its newline. If the buffer fills or the file ends before a
 * newline, minus the number of buffered bytes. */
PRIMITIVE value caml_ml_input_scan_line(value block) {
    struct channel *channel = Channel(block);
    for (size_t searched = 0;;) {
        size_t available = channel->filled - channel->next;
        unsigned char *newline = memchr(channel->next + searched, '\n', available - searched);
        if (newline) return Val_long(newline + 1 - channel->next);
        searched = available;
        channel->next = memmove(channel->buffer, channel->next, available);
        channel->filled = channel->next + available;
        ssize_t count = read_more(channel); /* zero too if the buffer is full */
        if (count < 0) return ml_io_error();
        if (count == 0) return Val_long(-available);
    }
}

PRIMITIVE value caml_ml_pos_in(value block) {
    struct channel *channel = Channel(block);
    return Val_long(channel->offset - (channel->filled - channel->next));
}

PRIMITIVE value caml_ml_pos_in_64(value block) {
    return ml_box_integer(&caml_int64_ops, Long_val(caml_ml_pos_in(block)));
}

static value seek_input(struct channel *channel, off_t position) {
    off_t buffer_start = channel->offset - (channel->filled - channel->buffer);
    if (channel->fd >= 0 && position >= buffer_start && position <= channel->offset) {
        channel->next = channel->buffer + (position - buffer_start);
        return Val_unit;
    }
    if (lseek(channel->fd, position, SEEK_SET) < 0) return ml_sys_error(NULL);
    channel->offset = position;
    channel->next = channel->filled = channel->buffer;
    return Val_unit;
}

PRIMITIVE value caml_ml_seek_in(value block, value position) {
    return seek_input(Channel(block), Long_val(position));
}

PRIMITIVE value caml_ml_seek_in_64(value block, value position) {
    return seek_input(Channel(block), Boxed_integer(position));
}
