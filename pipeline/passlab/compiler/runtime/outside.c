/* The part of passlab.h that follows from what a user's collector defines. BARRIERS and INLINE say
 * whether it has those. */
#include "internal.h"

#include <string.h>

value passlab_alloc(size_t words, unsigned tag) {
    value block = passlab_alloc_raw(words, tag);
    memset((void *)block, 0, words * sizeof(value));
    return block;
}

void passlab_write(value parent, size_t index, value child) {
    Field(parent, index) = child;
    passlab_wrote(parent, index, 1);
}

#if !BARRIERS
void passlab_wrote(value parent, size_t first, size_t count) {
    (void)parent, (void)first, (void)count;
}

void passlab_wrote_field(value *field) { (void)field; }
#endif

/* Generated code allocates through these. Unlike C code, it is ready for anything to run first. */

static inline void run_pending(void) {
    if (UNLIKELY(passlab_pending)) passlab_pending();
}

value passlab_poll_alloc(size_t words, unsigned tag) {
    run_pending();
    return passlab_alloc(words, tag);
}

value passlab_poll_alloc_raw(size_t words, unsigned tag) {
    run_pending();
    return passlab_alloc_raw(words, tag);
}

#if INLINE
value passlab_poll_alloc_bytes(size_t bytes) {
    run_pending();
    return passlab_alloc_bytes(bytes);
}
#endif
