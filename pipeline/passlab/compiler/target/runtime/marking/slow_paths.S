/* The slow paths that generated code calls. They keep the caller's registers, so that the fast
 * path around them need not spill: all but r11 and the result for allocation (preserve_allcc), and
 * the general ones for barriers (preserve_mostcc). */
#include "marking/marking.h"

#define CURSOR passlab_allocator(%rip)
#define LIMIT passlab_allocator + 8(%rip)
#define NEXT_HOLE passlab_allocator + 16(%rip)
#define BIAS passlab_allocator + 24(%rip)

.macro function name
    .section .text.\name, "ax", @progbits
    .p2align 4
    .globl \name
    .type \name, @function
\name:
.endm

/* Leaves the stack aligned for a call, with a frame pointer for the stack-map walker. */
.macro save_general
    push %rbp
    mov %rsp, %rbp
    .irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10
    push %\name
    .endr
.endm

.macro restore_general
    .irp name, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp
    pop %\name
    .endr
.endm

/* void *passlab_refill(size_t bytes). Most calls only step to the page's next hole. */
function passlab_refill
    .globl passlab_refill_wide /* what functions with AVX call, as preserve_mostcc */
passlab_refill_wide:
    mov NEXT_HOLE, %r11
    cmp $SMALL_BYTES, %rdi
    ja 2f
1:  mov (%r11), %rax
    test %rax, %rax
    jz 2f
    add $16, %r11
    add %rdi, %rax
    cmp -8(%r11), %rax
    ja 1b
    mov %r11, NEXT_HOLE
    mov -8(%r11), %r11
    mov %r11, LIMIT
    mov CURSOR, %r11
    mov %rax, CURSOR
    sub %rdi, %rax
    sub %rax, %r11
    add %r11, BIAS
    ret
2:  save_general
    sub $256, %rsp
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movups %xmm\n, 16 * \n(%rsp)
    .endr
    call passlab_allocate
    mov %rax, -8(%rbp)
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movups 16 * \n(%rsp), %xmm\n
    .endr
    add $256, %rsp
    restore_general
    ret
    .size passlab_refill, . - passlab_refill

.macro keeping_registers name, callee
function \name
    save_general
    call \callee
    restore_general
    ret
    .size \name, . - \name
.endm

keeping_registers passlab_remember_block, passlab_add_block
keeping_registers passlab_remember_field, passlab_add_field

    .section .note.GNU-stack, "", @progbits
