/* `rooting: late`: every stack root is in a frame on the chain, so nothing is left to scan. */
#include "internal.h"

void passlab_scan_stack(enum passlab_collection kind) { (void)kind; }

void passlab_swap_scanned(struct passlab_stack *left, struct passlab_stack *next) {
    (void)left, (void)next;
}

void passlab_forget_scanned(void) {}
