/* Buffered channels. A channel is a custom block; its buffer lies outside the heap until it is
 * closed. A closed channel has no descriptor and a buffer of no bytes, so the next read or write
 * reaches the system and fails there. */
#ifndef PASSLAB_OCAML_CHANNEL_H
#define PASSLAB_OCAML_CHANNEL_H

#include <sys/types.h>

#include "values.h"

struct channel {
    int fd;
    bool unbuffered;
    off_t offset; /* the descriptor's position in the file */
    unsigned char *buffer, *buffer_end;
    unsigned char *next;   /* the next byte to read or write */
    unsigned char *filled; /* input only: the end of what has been read */
};
#define Channel(v) ((struct channel *)Custom_data(v))

/* Raises Sys_blocked_io or Sys_error for errno. */
value ml_io_error(void);
/* Reads up to `count` bytes. Returns how many: zero at the end, negative on an error. */
ssize_t ml_read(struct channel *channel, void *target, size_t count);
/* Writes all the bytes, or raises. */
value ml_write(struct channel *channel, const unsigned char *bytes, size_t count);

#endif
