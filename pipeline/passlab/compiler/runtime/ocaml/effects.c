/* Performing effects and resuming continuations.
 *
 * No handler is called from here, since it may resume again and must not deepen the stack. Whatever
 * resumes a fiber returns how that fiber stopped. Generated code then reads the handler and its
 * arguments with `caml_outcome`, before anything can collect, and makes a tail call.
 */
#include "fibers.h"

enum { HANDLER, ARGUMENT, CONTINUATION, LAST_FIBER };

/* What one stack hands to the next. */
static value passed[4];
static enum outcome outcome;

/* switch_fiber.S */
void ml_switch_fiber(void **left, void *next);
void *ml_prepare_fiber(void *top, void (*entry)(void));

/* Never inlined, since stack maps are found from its frame. */
static __attribute__((noinline)) void switch_to(struct fiber *next) {
    struct fiber *left = ml_running;
    size_t callbacks = ml_callbacks;
    left->roots.native_frame = __builtin_frame_address(0);
    next->roots.native_frame = NULL;
    passlab_enter_stack(&next->roots);
    passlab_stack_limit = next->limit;
    ml_touch_fiber(ml_running = next);
    ml_callbacks = 0;
    ml_switch_fiber(&left->registers, next->registers);
    ml_callbacks = callbacks;
}

static void stop(enum outcome how, value argument) {
    struct fiber *parent = ml_running->parent;
    passed[HANDLER] = ml_running->handlers[outcome = how];
    passed[ARGUMENT] = argument;
    ml_running->parent = NULL;
    switch_to(parent);
}

static void run_fiber(void) {
    value result = ml_apply(passed[HANDLER], passed[ARGUMENT]);
    ml_free_fiber(ml_running);
    if (result == RAISED) stop(THREW, passlab_exception);
    else stop(RETURNED, result);
}

static void set_handlers(struct fiber *fiber, value on_return, value on_throw, value on_effect) {
    ml_touch_fiber(fiber);
    fiber->handlers[RETURNED] = on_return;
    fiber->handlers[THREW] = on_throw;
    fiber->handlers[PERFORMED] = on_effect;
}

PRIMITIVE value caml_alloc_stack(value on_return, value on_throw, value on_effect) {
    struct fiber *fiber = ml_new_fiber();
    set_handlers(fiber, on_return, on_throw, on_effect);
    fiber->registers = ml_prepare_fiber(fiber, run_fiber);
    return Val_fiber(fiber);
}

PRIMITIVE value caml_outcome(value part) { return passed[Long_val(part)]; }

/* Goes on in `innermost`, with `function` applied to `argument`. True if an effect stopped it. */
static value resume(struct fiber *innermost, value function, value argument) {
    struct fiber *outermost = innermost;
    while (outermost->parent) outermost = outermost->parent;
    outermost->parent = ml_running;
    passed[HANDLER] = function;
    passed[ARGUMENT] = argument;
    switch_to(innermost);
    return Val_bool(outcome == PERFORMED);
}

PRIMITIVE value caml_resume(value stack, value function, value argument) {
    if (Fiber_val(stack)) return resume(Fiber_val(stack), function, argument);
    return ml_raise(*caml_named_value("Effect.Continuation_already_resumed"));
}

PRIMITIVE value caml_continuation_use_noexc(value continuation) {
    value stack = Field(continuation, INNERMOST);
    Field(continuation, INNERMOST) = Val_fiber(NULL);
    for (struct fiber *fiber = Fiber_val(stack); fiber; fiber = fiber->parent)
        fiber->continuation = 0;
    return stack;
}

PRIMITIVE value caml_continuation_use_and_update_handler_noexc(value continuation, value on_return,
                                                               value on_throw, value on_effect) {
    value stack = caml_continuation_use_noexc(continuation);
    if (Fiber_val(stack))
        set_handlers(Fiber_val(Field(continuation, OUTERMOST)), on_return, on_throw, on_effect);
    return stack;
}

static bool has_handler(void) { return ml_running->parent && !ml_callbacks; }

static value unhandled(value effect) {
    const value *constructor = caml_named_value("Effect.Unhandled");
    if (constructor) return ML_BLOCK(0, *constructor, effect);
    value name = ml_copy_string("Effect.Unhandled"); /* Effect is not linked, so nothing names it */
    PASSLAB_ROOTS(&name);
    return ML_BLOCK(Object_tag, name, Val_long(-1));
}

static void suspend(value effect, value continuation) {
    ml_running->continuation = passed[CONTINUATION] = continuation;
    Field(continuation, OUTERMOST) = passed[LAST_FIBER] = Val_fiber(ml_running);
    stop(PERFORMED, effect);
}

PRIMITIVE value caml_perform(value effect) {
    if (!has_handler()) return ml_raise(unhandled(effect));
    value continuation = passlab_alloc_raw(2, Cont_tag);
    Field(continuation, INNERMOST) = Val_fiber(ml_running);
    suspend(effect, continuation);
    return passed[HANDLER] ? ml_apply(passed[HANDLER], passed[ARGUMENT])
                           : ml_raise(passed[ARGUMENT]);
}

/* Hands an effect on to the next handler out, and then returns as `resume` does. */
PRIMITIVE value caml_reperform(value effect, value continuation) {
    if (!has_handler()) {
        value exception = unhandled(effect);
        return resume(Fiber_val(caml_continuation_use_noexc(continuation)), 0, exception);
    }
    Fiber_val(Field(continuation, OUTERMOST))->parent = ml_running;
    suspend(effect, continuation);
    return Val_bool(outcome == PERFORMED);
}

PRIMITIVE value caml_get_continuation_callstack(UNUSED value continuation, UNUSED value depth) {
    return Atom(0);
}
