/* Code of known length for a timer to interrupt. */
#include "function.h"

#define SIG_BLOCK 0
#define SIG_UNBLOCK 1
#define SAVED_RIP 168

/* 6 instructions. */
    .macro mask_alarm how
    mov $14, %eax
    mov $\how, %edi
    lea alarm_set(%rip), %rsi
    mov $0, %edx
    mov $8, %r10d
    syscall
    .endm

/* 7 instructions and 1 branch, and then libc's trampoline has 2 more instructions. */
function on_tick
    incq ticks(%rip)
    mov SAVED_RIP(%rdx), %rax
    mov ticks(%rip), %rcx
    lea interrupted(%rip), %rdx
    movzwl %cx, %ecx
    mov %rax, (%rdx,%rcx,8)
    ret
end_function on_tick

/* 2 instructions and 1 branch. */
function add_carry
    adc $0, %r8
    ret
end_function add_carry

/* Takes signals until there have been %rdi, and none outside itself. Returns twice its turns.
 * It has 16 instructions and 1 branch, and for each turn 12 and 6. */
function weather
    mov %rdi, %r9
    xor %r8d, %r8d
    mask_alarm SIG_UNBLOCK
1:  stc
    call add_carry
    stc
    call *add_carry_pointer(%rip)
    jmp 2f
2:  nop
    cmp %r9, ticks(%rip)
    jb 1b
    mask_alarm SIG_BLOCK
    mov %r8, %rax
    ret
end_function weather

/* 3 instructions and 1 branch. */
function brief
    lea 1(%rdi), %rax
    add $1, %rax
    ret
end_function brief

    .data
alarm_set:
    .quad 1 << (14 - 1)
add_carry_pointer:
    .quad add_carry
