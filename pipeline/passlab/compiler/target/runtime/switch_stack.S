/* int passlab_call_on_stack(int (*body)(void), void *top)
 * Runs `body` on another stack, whose chain of frame pointers ends in zero. */
    .text
    .globl passlab_call_on_stack
    .type passlab_call_on_stack, @function
passlab_call_on_stack:
    push %rbp
    push %rbx
    mov %rsp, %rbx
    mov %rsi, %rsp
    xor %ebp, %ebp
    call *%rdi
    mov %rbx, %rsp
    pop %rbx
    pop %rbp
    ret
    .size passlab_call_on_stack, . - passlab_call_on_stack

    .section .note.GNU-stack, "", @progbits
