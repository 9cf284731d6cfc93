/* A function returns here if stack_maps.c replaced its return address. Pop `passlab_barriers` down
 * to the caller's pair and go on at the real address, touching no register that holds a result. */
    .text
    .globl passlab_return_barrier
    .type passlab_return_barrier, @function
passlab_return_barrier:
    subq $2, passlab_barriers + 8(%rip)
    mov passlab_barriers + 8(%rip), %r11
    shl $3, %r11
    add passlab_barriers(%rip), %r11
    cmp (%r11), %rbp
    jne passlab_return_barrier
    jmp *8(%r11)
    .size passlab_return_barrier, . - passlab_return_barrier

    .section .note.GNU-stack, "", @progbits
