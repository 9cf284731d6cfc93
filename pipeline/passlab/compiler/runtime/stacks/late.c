/* `rooting: late`: every stack root is in a frame on the chain, so nothing is left to scan. */
#include "internal.h"

void passlab_scan_stack(enum passlab_collection kind) { (void)kind; }

void passlab_forget_scanned(void) {}
