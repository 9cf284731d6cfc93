/* Opening, closing and measuring channels. Output channels stay alive until they are closed,
 * so that `exit` can flush them. */
#include "channel.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BUFFER_BYTES = 65536 };

static const struct custom_operations channel_ops = IDENTITY_OPERATIONS("_chan");

/* An OCaml list, newest first. Zero until it is a root. */
static value open_outputs;

value ml_io_error(void) {
    return errno == EAGAIN ? ml_raise(Exception(Sys_blocked_io)) : ml_sys_error(NULL);
}

PRIMITIVE value caml_ml_open_descriptor_in(value descriptor) {
    value block = ml_new_custom(&channel_ops, sizeof(struct channel));
    struct channel *channel = Channel(block);
    channel->fd = (int)Long_val(descriptor);
    channel->offset = lseek(channel->fd, 0, SEEK_CUR);
    channel->buffer = channel->next = channel->filled = ml_resize(NULL, BUFFER_BYTES);
    channel->buffer_end = channel->buffer + BUFFER_BYTES;
    return block;
}

PRIMITIVE value caml_ml_out_channels_list(UNUSED value unit) {
    if (!open_outputs) {
        open_outputs = Val_emptylist;
        passlab_add_root(&open_outputs);
    }
    return open_outputs;
}

PRIMITIVE value caml_ml_open_descriptor_out(value descriptor) {
    value others = caml_ml_out_channels_list(Val_unit);
    value block = caml_ml_open_descriptor_in(descriptor);
    PASSLAB_ROOTS(&block);
    open_outputs = ML_BLOCK(0, block, others);
    return block;
}

static void forget_output(value block) {
    value cell = caml_ml_out_channels_list(Val_unit), previous = Val_emptylist;
    for (; cell != Val_emptylist; previous = cell, cell = Field(cell, 1)) {
        if (Field(cell, 0) != block) continue;
        if (previous == Val_emptylist) open_outputs = Field(cell, 1);
        else passlab_write(previous, 1, Field(cell, 1));
        return;
    }
}

PRIMITIVE value caml_ml_close_channel(value block) {
    static unsigned char no_buffer[1];
    struct channel *channel = Channel(block);
    int fd = channel->fd;
    if (fd < 0) return Val_unit;
    forget_output(block);
    free(channel->buffer);
    channel->buffer = channel->buffer_end = channel->next = channel->filled = no_buffer;
    channel->fd = -1;
    return close(fd) == 0 ? Val_unit : ml_sys_error(NULL);
}

PRIMITIVE value caml_ml_channel_size(value block) {
    struct channel *channel = Channel(block);
    off_t size = lseek(channel->fd, 0, SEEK_END);
    if (size < 0 || lseek(channel->fd, channel->offset, SEEK_SET) < 0) return ml_sys_error(NULL);
    return Val_long(size);
}

PRIMITIVE value caml_ml_channel_size_64(value block) {
    value size = caml_ml_channel_size(block);
    return size == RAISED ? RAISED : ml_box_integer(&caml_int64_ops, Long_val(size));
}

PRIMITIVE value caml_channel_descriptor(value block) {
    errno = EBADF;
    return Channel(block)->fd < 0 ? ml_sys_error(NULL) : Val_long(Channel(block)->fd);
}

PRIMITIVE value caml_terminfo_rows(value block) {
    struct winsize size;
    return Val_long(ioctl(Channel(block)->fd, TIOCGWINSZ, &size) == 0 ? size.ws_row : -1);
}

PRIMITIVE value caml_sys_isatty(value block) { return Val_bool(isatty(Channel(block)->fd)); }

/* OCaml uses a channel's name only in warnings from its finaliser, and text is binary on Linux. */
PRIMITIVE value caml_ml_set_channel_name(UNUSED value block, UNUSED value name) { return Val_unit; }
PRIMITIVE value caml_ml_set_binary_mode(UNUSED value block, UNUSED value mode) { return Val_unit; }
PRIMITIVE value caml_ml_is_binary_mode(UNUSED value block) { return Val_true; }
