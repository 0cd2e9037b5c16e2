/* The number goes in rax, which the kernel copies to orig_rax to make room for the result. */
#include "arch/system_call.h"

#include "asm/sizes.h"

#include <sys/syscall.h>

/* The kernel's own results, which a program never sees. */
enum { RESTART_SYS = 512, RESTART_NO_HANDLER = 514, RESTART_BLOCK = 516 };

enum arch_register system_call_register(unsigned argument)
{
    return (enum arch_register[]){X86_RDI, X86_RSI, X86_RDX, X86_R10, X86_R8, X86_R9}[argument];
}

static struct system_call with_arguments(uint64_t number, const cpu_registers *regs)
{
    return (struct system_call){number,
                                {regs->rdi, regs->rsi, regs->rdx, regs->r10, regs->r8, regs->r9}};
}

static void set_arguments(cpu_registers *regs, const uint64_t args[6])
{
    for (unsigned i = 0; i < 6; i++)
        regs_set(regs, system_call_register(i), args[i]);
}

struct system_call system_call_current(const cpu_registers *regs)
{
    return with_arguments(regs->orig_rax, regs);
}

void system_call_set_current(cpu_registers *regs, struct system_call call)
{
    regs->orig_rax = call.number;
    set_arguments(regs, call.args);
}

struct system_call system_call_next(const cpu_registers *regs)
{
    return with_arguments((uint32_t)regs->rax, regs);
}

void system_call_set_next(cpu_registers *regs, struct system_call call)
{
    regs->rax = call.number;
    set_arguments(regs, call.args);
}

struct system_call system_call_of_wrapper(const cpu_registers *regs)
{
    return (struct system_call){(uint32_t)regs->rdi,
                                {regs->rsi, regs->rdx, regs->rcx, regs->r8, regs->r9}};
}

/* `syscall` leaves its return address in rcx, and `int $0x80` does not. */
bool system_call_is_returning(const cpu_registers *regs)
{
    return regs_are_64_bit(regs) && regs->rcx == regs->rip;
}

bool system_call_may_restart(const cpu_registers *regs)
{
    int64_t result = (int64_t)regs->rax;

    return (int64_t)regs->orig_rax >= 0 && result <= -RESTART_SYS && result >= -RESTART_BLOCK;
}

bool system_call_restart_now(cpu_registers *regs)
{
    if (!system_call_may_restart(regs))
        return false;
    regs->rax = (int64_t)regs->rax == -RESTART_BLOCK ? SYS_restart_syscall : regs->orig_rax;
    regs->orig_rax = NO_SYSTEM_CALL;
    regs->rip -= ARCH_SYSCALL_BYTES;
    return true;
}

void system_call_restart_unless_handled(cpu_registers *regs)
{
    regs->rax = (uint64_t)-RESTART_NO_HANDLER;
}
