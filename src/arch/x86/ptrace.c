#include "arch/ptrace.h"

#include "base/base.h"

#include <elf.h>
#include <sys/ptrace.h>

enum { LARGEST_XSAVE_AREA = 16384 };

bool arch_read_registers(pid_t tid, cpu_registers *regs)
{
    return ptrace(PTRACE_GETREGS, tid, NULL, regs) == 0;
}

bool arch_write_registers(pid_t tid, const cpu_registers *regs)
{
    return ptrace(PTRACE_SETREGS, tid, NULL, regs) == 0;
}

bool arch_write_pc(pid_t tid, const cpu_registers *regs)
{
    return ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rip), regs->rip) == 0;
}

bool arch_read_vector_registers(pid_t tid, struct iovec *state)
{
    *state = (struct iovec){must_alloc(LARGEST_XSAVE_AREA, 1), LARGEST_XSAVE_AREA};
    return ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, state) == 0;
}

bool arch_write_vector_registers(pid_t tid, struct iovec *state)
{
    return ptrace(PTRACE_SETREGSET, tid, NT_X86_XSTATE, state) == 0;
}
