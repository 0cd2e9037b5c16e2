/* Code that a translator can get wrong. Each function takes a number from 1 up, and returns one
 * that depends on the state it is about. */
#include "function.h"

/* Folds all six arithmetic flags into %r8. */
    .macro fold_flags
    seto %al
    lahf
    movzwl %ax, %eax
    imul $33, %r8
    add %rax, %r8
    .endm

/* Sets the flags in a way that varies with %rdi, overflow included. */
    .macro stir_flags
    mov %rdi, %rdx
    ror $3, %rdx
    imul $0x35, %rdx
    add %rdx, %rdx
    .endm

/* 2 + 3n instructions and 1 + n branches. */
function triangle
    xor %eax, %eax
1:  add %rdi, %rax
    dec %rdi
    jnz 1b
    ret
end_function triangle

function keep_flags
    lea 1(%rsi), %rsi
    ret
end_function keep_flags

function flags_across_blocks
    xor %r8d, %r8d
    stir_flags
    jmp 1f
1:  jc 2f
    nop
2:  jo 3f
    nop
3:  lea 4f(%rip), %rcx
    jmp *%rcx
4:  fold_flags
    /* None of these writes the carry, though each looks as if it might. */
    stir_flags
    jmp 5f
5:  inc %rsi
    jmp 6f
6:  mov $0, %ecx
    shl %cl, %rsi
    jmp 7f
7:  repe cmpsb
    adc $0, %r8
    mov %r8, %rax
    ret
end_function flags_across_blocks

function flags_across_calls
    xor %r8d, %r8d
    stir_flags
    call keep_flags
    fold_flags
    lea keep_flags(%rip), %rcx
    stir_flags
    call *%rcx
    fold_flags
    mov $110, %eax
    stir_flags
    syscall
    fold_flags
    mov %r8, %rax
    ret
end_function flags_across_calls

function loops
    xor %eax, %eax
    lea -1(%rdi), %rcx
    jrcxz 2f
1:  add %rcx, %rax
    loop 1b
2:  mov %rdi, %rcx
3:  loop 3b
    mov $9, %ecx
4:  inc %rax
    cmp %rdi, %rcx
    loopne 4b
    add %rcx, %rax
    mov $5, %ecx
5:  cmp %rcx, %rcx
    loope 5b
    /* Only the low half of %rcx is tested. */
    bts $32, %rcx
    jecxz 6f
    not %rax
6:  ret
end_function loops

/* 12 instructions, whatever the length. */
function repeats
    lea -1(%rdi), %rdx
    lea buffer(%rip), %rdi
    mov %rdx, %rcx
    mov $7, %eax
    rep stosb
    lea buffer(%rip), %rsi
    mov %rdx, %rcx
    rep movsb
    mov $64, %ecx
    repne scasb
    lea (%rcx,%rdx), %rax
    rep ret
end_function repeats

function indirect_calls
    push %rdi
    call *triangle_pointer(%rip)
    mov %rax, %r8
    mov (%rsp), %rdi
    push triangle_pointer(%rip)
    call *(%rsp)
    add %rax, %r8
    mov 8(%rsp), %rdi
    push %rax
    call *8(%rsp)
    add %rax, %r8
    /* The target is in the slot that the call overwrites. */
    add $16, %rsp
    mov (%rsp), %rdi
    call *-8(%rsp)
    pop %rdi
    add %r8, %rdi
    jmp *triangle_pointer(%rip)
end_function indirect_calls

function pop_arguments
    mov 8(%rsp), %rax
    add 16(%rsp), %rax
    ret $16
end_function pop_arguments

function return_and_pop
    push %rdi
    push $5
    call pop_arguments
    ret
end_function return_and_pop

function past_a_lock_prefix
    test $1, %dil
    jz 1f + 1
1:  lock addq $3, counter(%rip)
    mov counter(%rip), %rax
    ret
end_function past_a_lock_prefix

function red_zone
    mov $-16, %rcx
1:  lea (%rdi,%rcx), %rax
    mov %rax, (%rsp,%rcx,8)
    inc %rcx
    jnz 1b
    lea 2f(%rip), %rdx
    jmp *%rdx
2:  mov $110, %eax
    syscall
    xor %eax, %eax
    mov $-16, %rcx
3:  imul $33, %rax
    add (%rsp,%rcx,8), %rax
    inc %rcx
    jnz 3b
    ret
end_function red_zone

/* Returns 0 if a call and a system call each leave the original address. */
function own_address
    call 1f
1:  pop %rdx
    lea 1b(%rip), %rax
    sub %rax, %rdx
    mov $110, %eax
    syscall
2:  lea 2b(%rip), %rax
    sub %rcx, %rax
    or %rdx, %rax
    ret
end_function own_address

/* An immediate after the displacement, and registers that an instruction uses without naming. */
function relative_operands
    push %rbx
    movq $77, counter(%rip)
    imul $1000, counter(%rip), %rax
    mulq counter(%rip)
    mov %rdi, %rbx
    mov %rax, %rcx
    cmpxchg16b buffer(%rip)
    pshufd $0x1b, buffer(%rip), %xmm0
    pushq counter(%rip)
    popq buffer(%rip)
    movq %xmm0, %rdx
    add %rdx, %rax
    add %rcx, %rax
    pop %rbx
    ret
end_function relative_operands

function long_block
    mov %rdi, %rax
    .rept 700
    lea 1(%rax,%rdi), %rax
    .endr
    ret
end_function long_block

/* Mere presence is no reason to refuse. */
function untaken_oddities
    mov %rdi, %rax
    test %rdi, %rdi
    js 1f
    jz 2f
    ret
1:  xbegin 2f
    lretq
2:  .byte 0x06 /* no instruction */
end_function untaken_oddities

    .data
triangle_pointer:
    .quad triangle
counter:
    .quad 0
    .balign 16
buffer:
    .zero 256
