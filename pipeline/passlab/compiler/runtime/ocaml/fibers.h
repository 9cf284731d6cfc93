/* The stacks of effect handlers. A fiber is running, waits for one that it resumed, or is suspended
 * in a continuation. Stacks never move or grow: each is a large range of address space. */
#ifndef PASSLAB_OCAML_FIBERS_H
#define PASSLAB_OCAML_FIBERS_H

#include "values.h"

enum outcome { RETURNED, THREW, PERFORMED };

struct fiber {
    struct passlab_stack roots;
    value handlers[3]; /* by outcome */
    void *registers;   /* where switch_fiber.S left it */
    char *limit;
    struct fiber *parent;
    value continuation; /* that it is suspended in; zero makes the fiber a root */
    bool is_free, has_run, needs_scan;
};

/* A continuation holds its innermost and outermost fibers as immediates, or null once used. */
enum { INNERMOST, OUTERMOST };
#define Val_fiber(fiber) ((value)(fiber) + 1)
#define Fiber_val(v) ((struct fiber *)((v) - 1))

extern struct fiber *ml_running, ml_first_fiber;

/* Its stack ends just below it. This may collect. */
struct fiber *ml_new_fiber(void);
void ml_free_fiber(struct fiber *fiber);
/* Its stack or handlers are about to change, so the next minor collection must look at them. */
void ml_touch_fiber(struct fiber *fiber);

#endif
