/* The agent's ways in and out. A stub has switched to the agent's stack; every other register and
 * the flags are still the program's. The agent uses no vector register and no string instruction. */
#include "arch/agent.h"

#include <asm/unistd.h>

/* A word of an inferior call's record: a struct user_regs_struct, and then the signal mask. */
#define RECORDED(number) (record + 8 * (number))(%rip)

#define SIGURG 23
#define SI_QUEUE (-1)
#define SIG_SETMASK 2
#define EINTR 4
#define THREAD_ID_BITS 0x3fffffff
#define RED_ZONE 128

/* The saved registers are in DWARF's order, after the flags. */
    at = 8
    .irp name, rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15
    .set .Lsaved_\name, at
    at = at + 8
    .endr

    .section .header, "a"
start:
    .long agent_entry - start, leave - start, exit - start
    .long signalled - start, unblocked - start, breakpoint - start, answered - start
    .long empty_stop - start, inferior_call - start, record - start, agent_peek - start

    .text
    .balign 16
agent_entry:
    lea -X86_AGENT_SAVED_BYTES(%rsp), %rsp
    .irp name, rax, rdx, rcx, rbx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    mov %\name, .Lsaved_\name(%rsp)
    .endr
    mov %gs:X86_STATE_SAVED_SP, %rdx
    mov %rdx, .Lsaved_rsp(%rsp)
    lahf                            /* far cheaper than pushf and popf */
    seto %al
    mov %rax, (%rsp)

    mov %gs:X86_STATE_SELF, %rdi
    lea .Lsaved_rax(%rsp), %rsi
    mov X86_AGENT_SAVED_BYTES(%rsp), %rdx
    add $X86_AGENT_JUMP_BYTES + AGENT_STEP_ALIGNMENT - 1, %rdx
    and $-AGENT_STEP_ALIGNMENT, %rdx
    call agent_probe

leave:
    cmpb $0, %gs:X86_STATE_STOPS_AT_EXIT
    jne stop_at_exit
restore:
    mov (%rsp), %rax
    add $0x7f, %al                  /* overflows if the overflow flag was set */
    sahf
    .irp name, rax, rdx, rcx, rbx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    mov .Lsaved_\name(%rsp), %\name
    .endr
    lea X86_AGENT_SAVED_BYTES(%rsp), %rsp
exit:
    ret

stop_at_exit:
    mov $AGENT_ASK_EXIT, %edi
    mov %rsp, %rsi
    call agent_ask
    jmp restore

    .globl agent_ask
    .hidden agent_ask
agent_ask:
    push %r12
    push %r13
    push %r14
    mov %rdi, %r12
    mov %rsi, %r13
    mov %rdx, %r14
    lea answered(%rip), %r9
    jmp stop
answered:
    pop %r14
    pop %r13
    pop %r12
    ret

empty_stop:
    lea recover(%rip), %r9

/* Stops until the tracer moves the PC. If that has died, it goes on at r9 with 0 in rax.
 *
 * A traced thread stops for any signal that it does not block. Unlike a breakpoint's, a SIGURG
 * changes neither mask nor handler, and does no harm if the tracer has died meanwhile. */
stop:
    mov %gs:X86_STATE_TRACER, %rax
    mov (%rax), %eax
    and $THREAD_ID_BITS, %eax
    jnz 1f
    jmp *%r9
1:  cmpb $0, %gs:X86_STATE_STOPS_BY_SIGNAL
    je breakpoint
    mov $__NR_getpid, %eax
    syscall
    mov %eax, %edi
    mov $__NR_gettid, %eax
    syscall
    mov %eax, %esi
    mov $SIGURG, %edx
    lea siginfo(%rip), %r10
    mov $__NR_rt_tgsigqueueinfo, %eax
    syscall
signalled:
    test %rax, %rax
    jnz breakpoint
    xor %edi, %edi                  /* the program blocks it, so a wait of no length lets it in */
    xor %esi, %esi
    lea no_time(%rip), %rdx
    lea all_but_sigurg(%rip), %r10
    mov $8, %r8d
    mov $__NR_ppoll, %eax
    syscall
unblocked:
    test %rax, %rax
    jz stop
    cmp $-EINTR, %rax
    je stop
breakpoint:
    int3
    nop
    jmp stop

    .balign 8
siginfo:
    .long SIGURG, AGENT_STOP_MARK, SI_QUEUE
    .fill 116
no_time:
    .quad 0, 0
all_but_sigurg:
    .quad ~(1 << (SIGURG - 1))

/* The tracer stops the thread after this system call, so the rest runs only if it has died. */
inferior_call:
    syscall
    movabs $AGENT_HELPER_MARK, %rcx
    xor %r9, %rcx
    or %rax, %rcx
    jnz recover
    xor %edi, %edi
    mov $__NR_exit, %eax
    syscall
recover:
    mov $SIG_SETMASK, %edi
    lea RECORDED(27), %rsi
    xor %edx, %edx
    mov $8, %r10d
    mov $__NR_rt_sigprocmask, %eax
    syscall
    mov RECORDED(19), %rsp
    lea -RED_ZONE(%rsp), %rsp
    push RECORDED(18)
    popf
    lea RED_ZONE(%rsp), %rsp
    at = 0
    .irp name, r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi
    mov RECORDED(at), %\name
    at = at + 1
    .endr
    jmp *RECORDED(16)

    .balign 64
record:
    .fill 28, 8
    .balign 64

/* Reads a word of the program's. If that faults, the tracer makes it return 0. */
    .globl agent_peek_thread, agent_peek
    .hidden agent_peek_thread, agent_peek
agent_peek_thread:
    .byte 0x64                      /* from the fs base */
agent_peek:
    mov (%rdi), %rax
    ret

/* A probe with nothing to do, shaped like a stub's. */
    .globl agent_empty_probe
    .hidden agent_empty_probe
agent_empty_probe:
    call *%gs:X86_STATE_ENTRY
    .byte 0xe9
    .long 2f - 1f
1:  .balign AGENT_STEP_ALIGNMENT
    .long 0                         /* the end of the steps */
2:  ret

    .section .note.GNU-stack, "", @progbits
