/* The system calls that bear on translations. */
#include "private.h"

#include <sched.h>
#include <sys/syscall.h>

enum { SET_GS = 0x1001, GET_GS = 0x1004, ENABLE_SHADOW_STACK = 0x5001 };

static uint64_t clone_flags(const struct thread *thread)
{
    const struct user_regs_struct *regs = &thread->tracee.regs;
    uint64_t flags = regs->rax == SYS_clone ? regs->rdi : 0;
    struct error ignored; /* the call will fail too */

    if (regs->rax == SYS_clone3)
        space_read(program_of(thread)->space, regs->rdi, &flags, sizeof flags, &ignored);
    return flags;
}

/* Such a task would die at its first breakpoint, and may be meant to trace the program itself. */
static bool leave_before_untraced_task(struct thread *thread, uint64_t origin, struct error *err)
{
    struct program *program = program_of(thread);
    struct site *site = program_site(program, origin);

    program->must_be_left = true;
    if (site && site->hook == HOOK_CLONE)
        return thread_run_hook(thread, site, err);
    program->run->doubt =
        "a program was counted only until it started a task that cannot be traced";
    return true;
}

static bool before_clone(struct thread *thread, uint64_t origin, struct error *err)
{
    uint64_t flags = clone_flags(thread);

    if (flags & CLONE_UNTRACED)
        return leave_before_untraced_task(thread, origin, err);
    /* What earlier children have needed is then there for this one, and shared with it. */
    if (!(flags & CLONE_VM))
        load_catch_up_all(thread);
    return true;
}

bool syscalls_follow(struct thread *thread, uint64_t origin, struct error *why)
{
    const struct user_regs_struct *regs = &thread->tracee.regs;

    switch (regs->rax) {
    case SYS_arch_prctl:
        if (regs->rdi == SET_GS || regs->rdi == GET_GS)
            return error_set(why, "the program uses the gs base");
        return regs->rdi != ENABLE_SHADOW_STACK ||
               error_set(why, "the program turns a shadow stack on");
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
        return before_clone(thread, origin, why);
    case SYS_rt_sigreturn:
        thread->is_stepping = true;
        return true;
    default:
        return remap_before_call(thread, why);
    }
}
