/* read(), with the system call on a line of its own. */
    .text

    .globl raw_read
    .type raw_read, @function
raw_read:
    .cfi_startproc
    xor %eax, %eax
    syscall
    mov %rax, %rdx
    mov $110, %eax
    syscall
    mov %rdx, %rax
    ret
    .cfi_endproc
    .size raw_read, . - raw_read

    .section .note.GNU-stack, "", @progbits
