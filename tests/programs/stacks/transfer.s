# A switch of fibers as libraries write it, with no unwind entry.
    .text
    .globl transfer
    .type transfer, @function
transfer:
    jmp .Lhidden
    .size transfer, . - transfer
    .balign 16
.Lhidden:
    push %rbp
    push %rbx
    push %r12
    push %r13
    push %r14
    push %r15
    mov %rsp, (%rdi)
    mov (%rsi), %rsp
    pop %r15
    pop %r14
    pop %r13
    pop %r12
    pop %rbx
    pop %rbp
    ret
    .section .note.GNU-stack, "", @progbits
