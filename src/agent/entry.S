/* The agent's ways in and out. A stub has switched to the agent's stack; every other register and
 * the flags are still the program's. The agent uses no vector register and no string instruction. */
#include "agent.h"

/* The saved registers are in DWARF's order, after the flags. */
#define SAVED(number) (8 + 8 * (number))(%rsp)

    .section .header, "a"
start:
    .long agent_entry - start, leave - start, exit - start, stop_exit - start, agent_ask - start
    .long answered - start, agent_peek - start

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
    jmp *%gs:AGENT_EXIT

stop_exit:
    int3
    nop                             /* so that a PC just past the breakpoint has hit it */
exit:
    ret

    .globl agent_ask
    .hidden agent_ask
agent_ask:
    int3
    nop
answered:
    ret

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
