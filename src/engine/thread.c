/* A thread's life: its birth into a process and a program, and its end. */
#include "private.h"

#include <errno.h>
#include <linux/sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

struct thread *thread_new(pid_t tid, struct process *process)
{
    struct thread *thread = must_alloc(1, sizeof *thread);

    if (!process) {
        process = must_alloc(1, sizeof *process);
        process->pid = tid;
    }
    thread->tracee.tid = tid;
    thread->process = process;
    process->thread_count++;
    if (process->program)
        array_push(&process->program->threads, thread);
    return thread;
}

static void join(struct thread *thread, struct program *program)
{
    thread->process->program = program;
    array_push(&program->threads, thread);
}

bool thread_open_program(struct thread *thread, struct run *run, struct error *err)
{
    struct space *space = space_open(thread->tracee.tid, &run->shelf, err);

    if (space)
        join(thread, program_new(run, space));
    return space;
}

static uint64_t clone_flags(const struct thread *parent)
{
    const struct user_regs_struct *regs = &parent->tracee.regs;
    struct error ignored; /* the kernel has just read them, so the parent is dying */
    uint64_t flags = regs->orig_rax == SYS_vfork ? CLONE_VM : 0;

    if (regs->orig_rax == SYS_clone)
        flags = (uint32_t)regs->rdi;
    if (regs->orig_rax == SYS_clone3)
        space_read(program_of(parent)->space, regs->rdi, &flags, sizeof flags, &ignored);
    return flags;
}

bool thread_was_forking(const struct thread *thread)
{
    uint64_t call = thread->tracee.regs.orig_rax;

    return call == SYS_clone || call == SYS_clone3 || call == SYS_fork || call == SYS_vfork;
}

static bool is_in_process(pid_t tid, pid_t pid)
{
    uint64_t group = 0;

    return proc_status_number(tid, "Tgid", 0, 10, &group) && group == (uint64_t)pid;
}

struct thread *thread_new_child(struct thread *parent, pid_t tid, struct error *err)
{
    struct program *program = program_of(parent);
    bool has_flags = program && tracee_is_64_bit(&parent->tracee);
    uint64_t flags = has_flags ? clone_flags(parent) : 0;

    if (has_flags ? flags & CLONE_THREAD : is_in_process(tid, parent->process->pid))
        return thread_new(tid, parent->process);

    struct thread *child = thread_new(tid, NULL);
    for (int signal = 1; signal < NSIG; signal++)
        if (!(flags & CLONE_CLEAR_SIGHAND) || parent->process->actions[signal].handler == 1)
            child->process->actions[signal] = parent->process->actions[signal];
    if (program && !(flags & CLONE_VM)) {
        child->is_forked = true;
        child->may_lack_patches = program->space->changes != parent->changes_seen;
        program = program_fork(program, tid, err);
        if (!program && err->number != ESRCH && err->number != ENOENT) {
            thread_free(child);
            return NULL;
        }
    }
    if (program)
        join(child, program);
    return child;
}

/* Puts a forked child's code back as the files have it, and then gives every site a breakpoint. */
static bool patch_afresh(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);

    space_forget_patches(program->space);
    map_each (entry, &program->sites) {
        struct site *site = entry->value;
        const struct module *module = space_module_at(program->space, site->address);
        size_t size = 0;
        const uint8_t *code = image_bytes(module->image, site->address - module->bias, &size);
        site->stub = 0;
        site->is_bypassed = false;
        site->window = (struct address_range){0};
        if (code &&
            !space_write(program->space, &thread->tracee, site->address, code,
                         MIN(size, PATCH_LONGEST), err) &&
            err->number != EIO)
            return false;
    }
    if (!loading_refresh(thread, false, err))
        return false;
    map_each (entry, &program->sites)
        if (!site_update(thread, entry->value, err))
            return false;
    return true;
}

/* A forked child has none of the engine's shared memory. And between the fork and its report,
 * another thread of the parent may have had us patch or unpatch. */
static bool settle_fork(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);

    thread->is_forked = false;
    if (!signals_repair_after_fork(thread, err))
        return false;
    if (program->engine->adopt && !program->engine->adopt(thread, err)) {
        if (err->number == ESRCH)
            return false;
        loading_say_fallback(thread, err);
        program->engine = program->run->engine;
        thread->may_lack_patches = true;
    }
    return !thread->may_lack_patches || patch_afresh(thread, err);
}

bool thread_start(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);

    if (!program || !program->is_loaded || thread->is_started)
        return true;
    thread->is_started = signals_learn_mask(thread, err) &&
                         (!thread->is_forked || settle_fork(thread, err)) &&
                         program->engine->start_thread(thread, err);
    /* A thread that we have attached to may be in a handler, which blocks SIGTRAP until it returns.
     */
    return thread->is_started && (!thread->trap_blocked || !program->may_be_in_handlers ||
                                  program_want_hook(thread, HOOK_SIGRETURN, true, err));
}

bool thread_tick(struct thread *thread, struct error *err)
{
    return !thread->is_started || !program_of(thread)->engine->tick ||
           program_of(thread)->engine->tick(thread, err);
}

bool thread_surface(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);

    thread->has_advanced = false;
    return !program || (program->engine->surface(thread, false, err) &&
                        (!thread->has_advanced || signals_repair_after_trip(thread, err)));
}

bool thread_clear_program(struct thread *thread, bool unmap, struct error *err)
{
    struct program *program = program_of(thread);

    if (!program)
        return true;
    if (!space_unpatch_all(program->space, &thread->tracee, err))
        return false;
    if (!unmap || !program->space->areas.count || !tracee_allows_any_call(thread->tracee.tid))
        return true;
    return (!program->state || program->engine->clear_program(thread, err)) &&
           space_unmap_stubs(program->space, &thread->tracee, err);
}

/* A program can have the kernel read its code from the file again, with MADV_DONTNEED. */
static void check_probes_are_there(struct program *program)
{
    struct error flaw;

    if (space_has_lost_patches(program->space)) {
        error_set(&flaw, "the program has dropped or rewritten code that had probes, so calls may "
                         "be missing");
        catalog_note_flaw(&program->run->catalog, &flaw);
    }
}

bool thread_end(struct thread *thread, struct error *err)
{
    if (thread->is_started && program_of(thread)->threads.items[0] == thread &&
        thread->tracee.tid == thread->process->pid)
        check_probes_are_there(program_of(thread));

    bool ok = !thread->is_started || program_of(thread)->engine->end_thread(thread, err);

    thread->is_started = false;
    lap_close(thread);
    return ok;
}

void thread_free(struct thread *thread)
{
    struct program *program = program_of(thread);

    if (program) {
        array_each (member, &program->threads)
            if (*member == thread)
                *member = program->threads.items[--program->threads.count];
        if (!program->threads.count)
            program_free(program);
    }
    if (--thread->process->thread_count == 0)
        free(thread->process);
    free(thread);
}
