/* The runtime's interface to C: values, allocation, roots, barriers and start-up.
 *
 * Objects never move. Whoever calls a C function keeps its arguments alive, so C code roots only
 * what it allocates itself and still needs after another allocation. The runtime has one thread.
 */
#ifndef PASSLAB_H
#define PASSLAB_H

#include <stddef.h>
#include <stdint.h>

/* Values. An odd word is an immediate, zero is no value, and any other word is the address of a
 * block's first field. The word before that field is the header: words << 10 | colour << 8 | tag.
 */

typedef intptr_t value;
typedef uintptr_t header_t;

#define Is_long(v) (((v) & 1) != 0)
#define Is_block(v) (((v) & 1) == 0)
#define Val_long(n) ((value)(((uintptr_t)(n) << 1) + 1))
#define Long_val(v) ((v) >> 1)
#define Val_unit Val_long(0)

#define PASSLAB_COLOUR 0x300
#define PASSLAB_STATIC 0x300 /* the colour of a block outside the heap */
#define Make_header(words, tag) (((header_t)(words) << 10) | (header_t)(tag))
#define Static_header(words, tag) (Make_header(words, tag) | PASSLAB_STATIC)

#define Hd_val(v) (((header_t *)(v))[-1])
#define Wosize_hd(header) ((size_t)((header) >> 10))
#define Tag_hd(header) ((unsigned)((header) & 0xFF))
#define Wosize_val(v) Wosize_hd(Hd_val(v))
#define Tag_val(v) (((unsigned char *)(v))[-8]) /* may be assigned to */
#define Field(v, index) (((value *)(v))[index])

#define Forcing_tag 244
#define Lazy_tag 246
#define Closure_tag 247
#define Object_tag 248
#define Infix_tag 249
#define Forward_tag 250
#define No_scan_tag 251 /* blocks with this tag or a higher one hold no values */
#define Abstract_tag 251
#define String_tag 252
#define Double_tag 253
#define Double_array_tag 254
#define Custom_tag 255

/* A closure's field 1 is arity << 56 | start_of_env << 1 | 1; values start at start_of_env. */
#define Start_env_closinfo(info) ((size_t)(((uintptr_t)(info) << 8) >> 9))
/* Bytes from the enclosing closure to an infix pointer. */
#define Infix_offset_val(v) (Wosize_val(v) * sizeof(value))

/* Allocation. Both may collect, and both end the process when the heap is exhausted. */

/* A block whose fields are zero. It needs no barrier until the next allocation. */
value passlab_alloc(size_t words, unsigned tag);
/* The same, not zeroed: unless tag >= No_scan_tag, store every field before the next allocation. */
value passlab_alloc_raw(size_t words, unsigned tag);

/* Barriers. A block may shrink, but its size must never grow. */

/* Store `child` in a field of `parent`. */
void passlab_write(value parent, size_t index, value child);
/* Call after changing `count` fields by other means, such as memmove, before any allocation. */
void passlab_wrote(value parent, size_t first, size_t count);

/* Roots. */

/* A frame of roots; its slots follow it. `shape` is slots << 2, with the flags below. */
struct passlab_frame {
    uintptr_t shape;
    struct passlab_frame *previous;
};
#define PASSLAB_FRAME_INDIRECT 1 /* slots hold addresses of values */

extern struct passlab_frame *passlab_top_frame;

static inline void passlab_leave_frame(struct passlab_frame **previous) {
    passlab_top_frame = *previous;
}

/* PASSLAB_ROOTS(&a, &b) roots these initialised variables until the enclosing scope ends, by any
 * way out but longjmp. Use it once in a scope. */
#define PASSLAB_ROOTS(...)                                                                     \
    struct {                                                                                   \
        struct passlab_frame frame;                                                            \
        value *slots[sizeof((value *[]){__VA_ARGS__}) / sizeof(value *)];                      \
    } passlab_roots_ = {                                                                       \
        {(sizeof passlab_roots_.slots / sizeof(value *)) << 2 | PASSLAB_FRAME_INDIRECT,        \
         passlab_top_frame},                                                                   \
        {__VA_ARGS__}};                                                                        \
    struct passlab_frame *passlab_previous_ __attribute__((cleanup(passlab_leave_frame))) =    \
        passlab_top_frame;                                                                     \
    passlab_top_frame = &passlab_roots_.frame

/* Make a variable a root for good. It is written with no barrier. */
void passlab_add_root(value *root);

extern value passlab_exception; /* the exception being raised; a root */
extern value passlab_args[1024]; /* arguments beyond the sixth; not roots */

/* Collections and their counters. Words include headers. */

enum passlab_collection { PASSLAB_MINOR, PASSLAB_FULL };
void passlab_collect(enum passlab_collection kind);

struct passlab_counters {
    uint64_t minor_collections, full_collections;
    uint64_t allocated_words, promoted_words;
    uint64_t live_words; /* marked so far: exact right after a full collection */
    uint64_t heap_bytes, peak_heap_bytes;
    uint64_t roots_scanned;
};
struct passlab_counters passlab_counters(void);

/* Start-up and failure. */

#define PASSLAB_EXIT_OUT_OF_HEAP 86

/* Read PASSLAB_GC, start the collector and run `body` on a 2 GB stack. Returns what `body` does.
 * Statistics are written when the process exits, by `exit` or by returning from `main`. */
int passlab_run(int (*body)(void));

/* If set, runs on a signal stack when the program's stack overflows. It must not allocate or
 * return. Otherwise the runtime prints a message and exits with status 2. */
extern void (*passlab_on_stack_overflow)(void);
/* Drop every root on the stack, after jumping out of all the functions that had any. */
void passlab_forget_stack(void);

/* Print "passlab: MESSAGE" on standard error and exit. */
_Noreturn void passlab_fail(int status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
