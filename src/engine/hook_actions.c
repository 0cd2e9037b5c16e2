/* What the tracer does when a thread reaches a hook. */
#include "private.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* Such a task would die at its first breakpoint, and is about to trace the program itself. */
static void leave_before_untraced_clone(struct thread *thread)
{
    const struct user_regs_struct *regs = &thread->tracee.regs;

    if (regs->rax != SYS_clone || !(regs->rdi & CLONE_UNTRACED))
        return;
    say_note("LeakSanitizer cannot work in a traced program, so a program is measured only until "
             "its leak check begins; ASAN_OPTIONS=detect_leaks=0 turns that off");
    program_of(thread)->must_be_left = true;
}

struct address_range thread_range_being_rewritten(const struct thread *thread)
{
    const struct user_regs_struct *regs = &thread->tracee.regs;
    bool protects = regs->rax == SYS_mprotect || regs->rax == SYS_pkey_mprotect;

    if (protects ? regs->rdx & PROT_WRITE : regs->rax == SYS_mmap && (regs->r10 & MAP_FIXED))
        return (struct address_range){regs->rdi, regs->rdi + regs->rsi};
    if (regs->rax == SYS_mremap && (regs->r10 & MREMAP_FIXED))
        return (struct address_range){regs->r8, regs->r8 + regs->rdx};
    return (struct address_range){0};
}

/* What it writes could land in a jump of ours, or be missing from a copy. */
static void leave_before_code_is_rewritten(struct thread *thread)
{
    struct program *program = program_of(thread);
    struct address_range changed = thread_range_being_rewritten(thread);
    struct error flaw;

    if (!changed.end || program->run->counters->is_exact ||
        !(space_module_at(program->space, changed.start) ||
          space_module_at(program->space, changed.end - 1)))
        return;
    map_each (entry, &program->space->patches)
        program->must_be_left |= range_holds(changed, entry->key);
    if (program->must_be_left) {
        error_set(&flaw,
                  "the measuring ended early, as the program made code with probes in it writable");
        catalog_note_flaw(&program->run->catalog, &flaw);
    }
}

struct system_call thread_system_call(const struct thread *thread, const struct site *site)
{
    const struct user_regs_struct *regs = &thread->tracee.regs;

    if (site && site->hook == HOOK_SYSCALL_FUNCTION)
        return (struct system_call){(uint32_t)regs->rdi,
                                    {regs->rsi, regs->rdx, regs->rcx, regs->r8}};
    return (struct system_call){(uint32_t)regs->rax, {regs->rdi, regs->rsi, regs->rdx, regs->r10}};
}

bool thread_run_hook(struct thread *thread, struct site *site, struct error *err)
{
    switch (site->hook) {
    case HOOK_LOADER:
        return loading_at_loader(thread, err);
    case HOOK_RESOLVER:
        return loading_at_resolver(thread, site, err);
    case HOOK_SYSCALL_FUNCTION:
    case HOOK_SIGNAL_CALL:
    case HOOK_SIGRETURN:
        return signals_at_system_call(thread, thread_system_call(thread, site), err);
    case HOOK_PROTECT:
        leave_before_code_is_rewritten(thread);
        return true;
    case HOOK_CLONE:
        leave_before_untraced_clone(thread);
        return true;
    default:
        return true; /* the rest are the engine's business */
    }
}
