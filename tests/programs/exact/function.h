/* For the assembly in this folder. */
    .macro function name
    .text
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    .endm

    .macro end_function name
    .cfi_endproc
    .size \name, . - \name
    .endm

    .section .note.GNU-stack, "", @progbits
