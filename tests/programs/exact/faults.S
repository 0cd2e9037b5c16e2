/* Each function faults once, at the label NAME_fault, with 42 in %rax and the carry set. Its
 * argument points to a page that cannot be read until the handler has run. */
#include "function.h"

    .macro fault name
    mov $42, %eax
    stc
    .globl \name\()_fault
\name\()_fault:
    .endm

/* 7 instructions, besides the handler's. */
function load
    nop
    fault load
    mov (%rdi), %rdx
    adc $0, %rax
    nop
    ret
end_function load

function relative_store
    fault relative_store
    movb $1, guarded + 8(%rip)
    adc $0, %rax
    ret
end_function relative_store

function call_through
    fault call_through
    call *(%rdi)
    ret
end_function call_through

function jump_through
    fault jump_through
    jmp *(%rdi)
end_function jump_through

/* The fault comes when half is copied. */
function copy
    lea -8(%rdi), %rsi
    sub $64, %rdi
    mov $16, %ecx
    fault copy
    rep movsb
    adc %rcx, %rax
    ret
end_function copy

/* The handler skips the instruction. */
function illegal
    fault illegal
    ud2
    adc $0, %rax
    ret
end_function illegal

function add_carry
    adc $0, %rax
    ret
end_function add_carry

    .data
    .balign 4096
    .zero 4096
    .globl guarded
guarded:
    .quad add_carry
    .balign 4096
