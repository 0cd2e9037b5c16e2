/* The system calls that bear on translations. */
#include "state.h"

#include <sched.h>
#include <sys/syscall.h>

enum { SET_GS = 0x1001, GET_GS = 0x1004, ENABLE_SHADOW_STACK = 0x5001 };

static uint64_t clone_flags(const struct thread *thread)
{
    const cpu_registers *regs = &thread->tracee.regs;
    uint64_t flags = regs->rax == SYS_clone ? regs->rdi : 0;
    struct error ignored; /* the call will fail too */

    if (regs->rax == SYS_clone3)
        space_read(program_of(thread)->space, regs->rdi, &flags, sizeof flags, &ignored);
    return flags;
}

static void before_clone(struct thread *thread, uint64_t origin)
{
    uint64_t flags = clone_flags(thread);

    if (flags & CLONE_UNTRACED)
        program_leave_before_untraced_task(program_of(thread), origin);
    /* What earlier children have needed is then there for this one, and shared with it. */
    else if (!(flags & CLONE_VM))
        load_catch_up_all(thread);
}

bool syscalls_follow(struct thread *thread, uint64_t origin, struct error *why)
{
    const cpu_registers *regs = &thread->tracee.regs;

    switch (regs->rax) {
    case SYS_arch_prctl:
        if (regs->rdi == SET_GS || regs->rdi == GET_GS)
            return error_set(why, "the program uses the gs base");
        return regs->rdi != ENABLE_SHADOW_STACK ||
               error_set(why, "the program turns a shadow stack on");
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
        before_clone(thread, origin);
        return true;
    case SYS_rt_sigreturn:
        thread->stop.is_stepping = true;
        return true;
    default:
        return remap_before_call(thread, why);
    }
}
