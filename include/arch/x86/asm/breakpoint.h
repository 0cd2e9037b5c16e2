/* Breakpoints, and the registers of a thread that has stopped in our code. */
#ifndef FNSTAT_ARCH_X86_ASM_BREAKPOINT_H
#define FNSTAT_ARCH_X86_ASM_BREAKPOINT_H

#include "asm/registers.h"

#define ARCH_BREAKPOINT_CODE "\xcc"
enum { ARCH_BREAKPOINT_BYTES = 1 };

/* Where the breakpoint is, if the thread has just hit one. */
static inline uint64_t regs_breakpoint(const cpu_registers *regs)
{
    return regs->rip - ARCH_BREAKPOINT_BYTES;
}

/* Moves the PC from a copy of some code to the original. `syscall` leaves a second PC in rcx. */
static inline void regs_leave_copy(cpu_registers *regs, uint64_t copy, uint64_t original)
{
    if (regs->rcx == copy)
        regs->rcx = original;
    regs->rip = original;
}

#endif
