/* The agent's ways in and out. A stub has switched to the agent's stack; every other register and
 * the flags are still the program's. The agent uses no vector register and no string instruction. */
#include "count/agent.h"

#include <asm/unistd.h>

/* The saved registers are in DWARF's order, after the flags. */
#define SAVED(number) (8 + 8 * (number))(%rsp)
/* A word of an inferior call's record: a struct user_regs_struct, and then the signal mask. */
#define RECORDED(number) (record + 8 * (number))(%rip)

#define SIGURG 23
#define SI_QUEUE (-1)
#define SIG_SETMASK 2
#define EINTR 4
#define THREAD_ID_BITS 0x3fffffff
#define RED_ZONE 128

    .section .header, "a"
start:
    .long agent_entry - start, leave - start, exit - start
    .long signalled - start, unblocked - start, breakpoint - start, answered - start
    .long empty_trip - start, inferior_call - start, record - start, agent_peek - start

    .text
    .balign 16
agent_entry:
    lea -AGENT_SAVED_BYTES(%rsp), %rsp
    mov %rax, SAVED(0)
    mov %rdx, SAVED(1)
    mov %rcx, SAVED(2)
    mov %rbx, SAVED(3)
    mov %rsi, SAVED(4)
    mov %rdi, SAVED(5)
    mov %rbp, SAVED(6)
    mov %gs:AGENT_SAVED_SP, %rdx
    mov %rdx, SAVED(7)
    mov %r8, SAVED(8)
    mov %r9, SAVED(9)
    mov %r10, SAVED(10)
    mov %r11, SAVED(11)
    mov %r12, SAVED(12)
    mov %r13, SAVED(13)
    mov %r14, SAVED(14)
    mov %r15, SAVED(15)
    lahf                            /* far cheaper than pushf and popf */
    seto %al
    mov %rax, (%rsp)

    mov %gs:AGENT_SELF, %rdi
    lea SAVED(0), %rsi
    mov AGENT_SAVED_BYTES(%rsp), %rdx
    add $AGENT_JUMP_BYTES + AGENT_STEP_ALIGNMENT - 1, %rdx
    and $-AGENT_STEP_ALIGNMENT, %rdx
    call agent_probe

leave:
    cmpb $0, %gs:AGENT_STOPS_AT_EXIT
    jne stop_at_exit
restore:
    mov SAVED(3), %rbx
    mov SAVED(6), %rbp
    mov SAVED(12), %r12
    mov SAVED(13), %r13
    mov SAVED(14), %r14
    mov SAVED(15), %r15
    mov (%rsp), %rax
    add $0x7f, %al                  /* overflows if the overflow flag was set */
    sahf
    mov SAVED(0), %rax
    mov SAVED(1), %rdx
    mov SAVED(2), %rcx
    mov SAVED(4), %rsi
    mov SAVED(5), %rdi
    mov SAVED(8), %r8
    mov SAVED(9), %r9
    mov SAVED(10), %r10
    mov SAVED(11), %r11
    lea AGENT_SAVED_BYTES(%rsp), %rsp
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

empty_trip:
    lea recover(%rip), %r9

/* Stops until the tracer moves the PC. If that has died, it goes on at r9 with 0 in rax.
 *
 * A traced thread stops for any signal that it does not block. Unlike a breakpoint's, a SIGURG
 * changes neither mask nor handler, and does no harm if the tracer has died meanwhile. */
stop:
    mov %gs:AGENT_TRACER, %rax
    mov (%rax), %eax
    and $THREAD_ID_BITS, %eax
    jnz 1f
    jmp *%r9
1:  cmpb $0, %gs:AGENT_STOPS_BY_SIGNAL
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
    call *%gs:AGENT_ENTRY
    .byte 0xe9
    .long 2f - 1f
1:  .balign AGENT_STEP_ALIGNMENT
    .byte AGENT_STEP_EMPTY | AGENT_STEP_LAST
    .fill 15
2:  ret

    .section .note.GNU-stack, "", @progbits
