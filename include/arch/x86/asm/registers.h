/* A thread's registers, by the parts that the ABI and the kernel give them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

/* Numbered as DWARF numbers them. */
enum arch_register {
    X86_RAX,
    X86_RDX,
    X86_RCX,
    X86_RBX,
    X86_RSI,
    X86_RDI,
    X86_RBP,
    X86_RSP,
    X86_R8,
    X86_R9,
    X86_R10,
    X86_R11,
    X86_R12,
    X86_R13,
    X86_R14,
    X86_R15,
    ARCH_REGISTER_COUNT,
    ARCH_SP = X86_RSP,
    ARCH_FP = X86_RBP,
};

typedef struct user_regs_struct cpu_registers;

#define NO_SYSTEM_CALL UINT64_MAX

static inline uint64_t regs_pc(const cpu_registers *regs)
{
    return regs->rip;
}

static inline void regs_set_pc(cpu_registers *regs, uint64_t value)
{
    regs->rip = value;
}

static inline uint64_t regs_sp(const cpu_registers *regs)
{
    return regs->rsp;
}

static inline void regs_set_sp(cpu_registers *regs, uint64_t value)
{
    regs->rsp = value;
}

/* The one that the thread is in, or NO_SYSTEM_CALL. */
static inline uint64_t regs_system_call(const cpu_registers *regs)
{
    return regs->orig_rax;
}

static inline void regs_set_system_call(cpu_registers *regs, uint64_t value)
{
    regs->orig_rax = value;
}

/* Of a function or a system call. */
static inline uint64_t regs_result(const cpu_registers *regs)
{
    return regs->rax;
}

static inline void regs_set_result(cpu_registers *regs, uint64_t value)
{
    regs->rax = value;
}

/* The register that programs leave alone, and that points the agent to its thread's state. */
static inline uint64_t regs_thread_state(const cpu_registers *regs)
{
    return regs->gs_base;
}

static inline void regs_set_thread_state(cpu_registers *regs, uint64_t value)
{
    regs->gs_base = value;
}

static inline uint64_t regs_thread_pointer(const cpu_registers *regs)
{
    return regs->fs_base;
}

static inline bool regs_are_64_bit(const cpu_registers *regs)
{
    return regs->cs == 0x33; /* Linux's code segment for that mode */
}

/* Moves the PC from a copy of some code to the original. `syscall` leaves a second PC in rcx. */
static inline void regs_leave_copy(cpu_registers *regs, uint64_t copy, uint64_t original)
{
    if (regs->rcx == copy)
        regs->rcx = original;
    regs->rip = original;
}

uint64_t regs_get(const cpu_registers *regs, enum arch_register name);
void regs_set(cpu_registers *regs, enum arch_register name, uint64_t value);
