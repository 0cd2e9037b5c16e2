/* Each first instruction is two bytes long, and faults. */
    .text

    .globl retried
    .type retried, @function
retried:
    .cfi_startproc
    mov (%rdi), %edx
    mov $110, %eax
    syscall
    mov %edx, %eax
    ret
    .cfi_endproc
    .size retried, . - retried

    .globl skipped
    .type skipped, @function
skipped:
    .cfi_startproc
    mov (%rdi), %edx
    mov $110, %eax
    syscall
    mov %edx, %eax
    ret
    .cfi_endproc
    .size skipped, . - skipped

    .globl abandoned
    .type abandoned, @function
abandoned:
    .cfi_startproc
    mov (%rdi), %edx
    mov $110, %eax
    syscall
    mov %edx, %eax
    ret
    .cfi_endproc
    .size abandoned, . - abandoned

    .globl illegal
    .type illegal, @function
illegal:
    .cfi_startproc
    ud2
    mov $110, %eax
    syscall
    mov %edx, %eax
    ret
    .cfi_endproc
    .size illegal, . - illegal

    .section .note.GNU-stack, "", @progbits
