/* Leaving one stack for another. A stack that waits has the callee-saved registers on top. */
    .section .text.ml_switch_fiber, "ax", @progbits

/* void ml_switch_fiber(void **left, void *next) */
    .globl ml_switch_fiber
    .type ml_switch_fiber, @function
ml_switch_fiber:
    .irp name, rbp, rbx, r12, r13, r14, r15
    push %\name
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp name, r15, r14, r13, r12, rbx, rbp
    pop %\name
    .endr
    ret
    .size ml_switch_fiber, . - ml_switch_fiber

/* void *ml_prepare_fiber(void *top, void (*entry)(void))
 * A stack that goes on at `entry`, which never returns. Its chain of frame pointers ends in zero. */
    .globl ml_prepare_fiber
    .type ml_prepare_fiber, @function
ml_prepare_fiber:
    and $-16, %rdi
    movq $0, -8(%rdi)
    mov %rsi, -16(%rdi)
    movq $0, -24(%rdi)
    lea -64(%rdi), %rax
    ret
    .size ml_prepare_fiber, . - ml_prepare_fiber

    .section .note.GNU-stack, "", @progbits
