/* Calls of C stubs, which raise by a function that does not return.
 *
 * Generated code fills `ml_stub` and calls its `enter` with the stub's own arguments. That notes
 * where to come back to, in a struct passlab_foreign, and copies the arguments that are on the stack.
 */
#define CODE ml_stub + 8(%rip)
#define STACK_WORDS ml_stub + 16(%rip)
#define HAS_RAISED ml_stub + 24(%rip)
#define LOCAL_ROOTS ml_state + 160(%rip)
#define RECORD -80(%rbp) /* below five registers, the two chains of roots and its own three words */

    .section .data.ml_stub, "aw", @progbits
    .p2align 3
    .globl ml_stub
ml_stub:
    .quad ml_enter_stub, 0, 0, 0

    .section .text.ml_enter_stub, "ax", @progbits
    .type ml_enter_stub, @function
ml_enter_stub:
    push %rbp
    mov %rsp, %rbp
    .irp name, rbx, r12, r13, r14, r15
    push %\name
    .endr
    push passlab_top_frame(%rip)
    push LOCAL_ROOTS
    mov passlab_stack(%rip), %r11
    push $0
    push %rbp
    push (%r11)
    mov %rsp, (%r11)
    mov STACK_WORDS, %r10
    test $1, %r10b
    jz 2f
    push %r10 /* for alignment */
1:  push 8(%rbp, %r10, 8)
    dec %r10
2:  test %r10, %r10
    jnz 1b
    call *CODE
    movq $0, HAS_RAISED
leave_record:
    lea RECORD, %rsp
    mov passlab_stack(%rip), %r11
    pop (%r11)
    add $16, %rsp
    pop LOCAL_ROOTS
    pop passlab_top_frame(%rip)
    .irp name, r15, r14, r13, r12, rbx, rbp
    pop %\name
    .endr
    ret
    .size ml_enter_stub, . - ml_enter_stub

/* _Noreturn void ml_leave_stub(void) */
    .globl ml_leave_stub
    .type ml_leave_stub, @function
ml_leave_stub:
    mov passlab_stack(%rip), %r11
    mov (%r11), %r11
    mov 8(%r11), %rbp
    movq $1, HAS_RAISED
    xor %eax, %eax
    jmp leave_record
    .size ml_leave_stub, . - ml_leave_stub

    .section .note.GNU-stack, "", @progbits
