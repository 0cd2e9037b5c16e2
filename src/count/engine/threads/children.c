/* What a new thread or process has from its parent. */
#include "count/engine/private.h"

#include <errno.h>
#include <linux/sched.h>
#include <sys/param.h>
#include <sys/syscall.h>

uint64_t thread_clone_flags(const struct thread *thread, struct system_call call)
{
    struct error ignored; /* then the call fails too, or the thread is dying */
    uint64_t flags = call.number == SYS_vfork ? CLONE_VM : 0;

    if (call.number == SYS_clone)
        flags = (uint32_t)call.args[0];
    if (call.number == SYS_clone3)
        space_read(program_of(thread)->space, call.args[0], &flags, sizeof flags, &ignored);
    return flags;
}

bool thread_was_forking(const struct thread *thread)
{
    uint64_t call = regs_system_call(&thread->tracee.regs);

    return call == SYS_clone || call == SYS_clone3 || call == SYS_fork || call == SYS_vfork;
}

static struct thread *make_child(struct thread *parent, pid_t tid, struct error *err)
{
    struct program *program = program_of(parent);
    bool has_flags = program && regs_are_64_bit(&parent->tracee.regs);
    uint64_t flags =
        has_flags ? thread_clone_flags(parent, system_call_current(&parent->tracee.regs)) : 0;

    if (has_flags ? flags & CLONE_THREAD : proc_process_of(tid) == parent->process->pid)
        return thread_new(tid, parent->process);

    struct thread *child = thread_new(tid, NULL);
    for (int signal = 1; signal < NSIG; signal++)
        if (!(flags & CLONE_CLEAR_SIGHAND) || parent->process->actions[signal].handler == 1)
            child->process->actions[signal] = parent->process->actions[signal];
    if (program && !(flags & CLONE_VM)) {
        child->stage =
            program->space->changes == parent->changes_seen ? THREAD_FORKED : THREAD_FORKED_STALE;
        program = program_fork(program, tid, err); /* NULL only if the child has died */
    }
    if (program)
        thread_join(child, program);
    return child;
}

struct thread *thread_new_child(struct thread *parent, pid_t tid, struct error *err)
{
    struct thread *child = make_child(parent, tid, err);

    child->starter = parent->tracee.tid;
    if (thread_is_measured(parent) && program_of(parent)->run->catalog.region_count)
        inheritors_add(parent, child);
    return child;
}

/* Puts a forked child's code back as the files have it, and then gives every site a breakpoint. */
static bool patch_afresh(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);

    space_forget_patches(program->space);
    map_each (entry, program_all_sites(program)) {
        struct site *site = entry->value;
        size_t size = 0;
        const uint8_t *code = space_file_bytes(program->space, site->address, &size);
        site->stub = site->trampoline_of = site->borrower = 0;
        site->is_bypassed = false;
        site->window = (struct address_range){0};
        if (code &&
            !space_write(program->space, &thread->tracee, site->address, code,
                         MIN(size, 2UL * ARCH_JUMP_BYTES), err) &&
            err->number != EIO)
            return false;
    }
    if (!loading_refresh(thread, false, err))
        return false;
    map_each (entry, program_all_sites(program))
        if (!site_update(thread, entry->value, err))
            return false;
    return true;
}

/* A forked child has none of the engine's shared memory. And between the fork and its report,
 * another thread of the parent may have had us patch or unpatch. */
bool child_settle_fork(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);

    if (!signals_repair_after_fork(thread, err))
        return false;
    if (program->engine->adopt && !program->engine->adopt(thread, err)) {
        if (err->number == ESRCH)
            return false;
        loading_say_fallback(thread, err);
        program->engine = program->run->engines.fallback;
        thread->stage = THREAD_FORKED_STALE;
    }
    return thread->stage != THREAD_FORKED_STALE || patch_afresh(thread, err);
}
