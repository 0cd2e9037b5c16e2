/* call_first begins with a call. In back_to_back, quiet returns to one, which is indirect. */
    .text

    .globl call_first
    .type call_first, @function
call_first:
    .cfi_startproc
    call thrower
    ret
    .cfi_endproc
    .size call_first, . - call_first

    .globl quiet
    .type quiet, @function
quiet:
    .cfi_startproc
    mov $110, %eax
    syscall
    ret
    .cfi_endproc
    .size quiet, . - quiet

    .globl back_to_back
    .type back_to_back, @function
back_to_back:
    .cfi_startproc
    push %rax
    .cfi_adjust_cfa_offset 8
    call quiet
    call *%rsi
    pop %rcx
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
    .size back_to_back, . - back_to_back

    .section .note.GNU-stack, "", @progbits
