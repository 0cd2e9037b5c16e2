/* What the agent and its driver need to know of x86. The assembly includes it too. */
#pragma once

/* Where the first members of a thread's state are, from the gs base. */
#define X86_STATE_SAVED_SP 0
#define X86_STATE_STACK_TOP 8
#define X86_STATE_ENTRY 16
#define X86_STATE_STOPS_AT_EXIT 24
#define X86_STATE_SELF 32
#define X86_STATE_TRACER 40
#define X86_STATE_STOPS_BY_SIGNAL 48

/* Below its return address, the entry keeps 16 registers in DWARF's order, and then the flags. */
#define X86_AGENT_SAVED_BYTES 136
/* The return address points at a jump over the steps. */
#define X86_AGENT_JUMP_BYTES 5

#ifndef __ASSEMBLER__

#include "asm/registers.h"

#define ARCH_THREAD_STATE_REGISTER "gs base"
#define ARCH_THREAD_STATE_SETTER "arch_prctl"
#define ARCH_TICK_COUNTER "time stamp counter"

enum {
    ARCH_CHECK_BYTES = 67,
    ARCH_CHECK_HEAD_BYTES = 8,  /* by which a check can be told */
    ARCH_AGENT_CALL_BYTES = 26, /* from the end of a check until the agent runs */
    ARCH_AGENT_FRAME_BYTES = 8 + X86_AGENT_SAVED_BYTES, /* of its stack, that the entry takes */
    ARCH_BORROWED_REGISTERS = 2,                        /* rax and rcx */
};

/* The register with a system call's number (0) or an argument (from 1): at the instruction, or at
 * the start of libc's syscall(). */
static inline enum arch_register arch_call_operand(bool is_wrapper, unsigned index)
{
    static const uint8_t names[][5] = {{X86_RAX, X86_RDI, X86_RSI, X86_RDX, X86_R10},
                                       {X86_RDI, X86_RSI, X86_RDX, X86_RCX, X86_R8}};

    return is_wrapper ? names[1][index] : names[0][index];
}

static inline uint64_t arch_read_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

static inline uint64_t arch_read_counter(uint32_t counter)
{
    return __builtin_ia32_rdpmc((int)counter);
}

#endif
