/* A thread's life: its birth into a process and a program, and its end. */
#include "count/engine/private.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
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
    thread->trap_blocked = &thread->own_trap_blocked;
    process->thread_count++;
    if (process->program)
        array_push(&process->program->threads, thread);
    return thread;
}

void thread_join(struct thread *thread, struct program *program)
{
    thread->process->program = program;
    array_push(&program->threads, thread);
}

bool thread_open_program(struct thread *thread, struct run *run, struct error *err)
{
    struct space *space = space_open(thread->tracee.tid, &run->image_cache, err);

    if (space)
        thread_join(thread, program_new(run, space));
    return space;
}

bool thread_start(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);

    if (!program || !program->loading.has_begun || thread_is_measured(thread))
        return true;
    if (!signals_learn_mask(thread, err))
        return false;

    bool ok = (thread->stage == THREAD_UNMEASURED || child_settle_fork(thread, err)) &&
              program->engine->start_thread(thread, err);
    thread->stage = ok ? THREAD_MEASURED : THREAD_UNMEASURED;
    /* A thread that we have attached to may be in a handler, which has SIGTRAP blocked for now. */
    return ok && (!signals_trap_is_blocked(thread) || !program->may_be_in_handlers ||
                  program_want_hook(thread, HOOK_SIGRETURN, true, err));
}

bool thread_tick(struct thread *thread, struct error *err)
{
    return !thread_is_measured(thread) || !program_of(thread)->engine->tick ||
           program_of(thread)->engine->tick(thread, err);
}

void thread_delay(struct thread *thread, uint64_t all_ns)
{
    uint64_t others_ns = all_ns - thread->holds.held_ns;

    thread->holds.held_ns = 0;
    thread->holds.delayed_ns += others_ns;
    if (thread_is_measured(thread))
        program_of(thread)->engine->delay(thread, others_ns, all_ns);
}

bool thread_find_off_cpu(struct thread *thread, uint64_t *pc, struct error *err)
{
    static const uint64_t PATIENCE_NS = MILLISECONDS(50);
    uint64_t deadline = 0;

    while (!proc_find_thread(thread->tracee.tid, &(struct system_call){0}, pc, err)) {
        if (err->number != EAGAIN || (deadline && clock_now_ns() > deadline))
            return false;
        if (!deadline && !tracee_interrupt(&thread->tracee, err))
            return false;
        if (!deadline)
            deadline = clock_now_ns() + PATIENCE_NS;
        (void)sched_yield();
    }
    return true;
}

bool thread_move_out_of_stubs(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);

    thread->stop.has_advanced = false;
    return !program || (program->engine->move_out_of_stubs(thread, false, err) &&
                        (!thread->stop.has_advanced || signals_repair_if_ignored(thread, err)));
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
    /* In a rescue, the wanted engine may be half way through taking over. */
    return (!program->state || program->run->engines.wanted->clear_program(thread, err)) &&
           space_unmap_stubs(program->space, &thread->tracee, err);
}

static bool is_last_measured(const struct thread *thread)
{
    array_each (other, &program_of(thread)->threads)
        if (*other != thread && thread_is_measured(*other))
            return false;
    return true;
}

static bool end_suspended_calls(struct thread *thread, struct error *err)
{
    struct run *run = program_of(thread)->run;
    struct ledger *ledger = run_new_ledger(run, thread);

    ledger->stamp = clock_now_ns();

    bool ok = program_of(thread)->engine->end_stacks(thread, ledger, err);
    if (ok && ledger->accounts)
        run->listener.thread_ended(run, thread, ledger);
    run_free_ledger(ledger);
    return ok;
}

bool thread_end(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    bool ends_process =
        thread->tracee.is_loaded && regs_system_call(&thread->tracee.regs) == SYS_exit_group;
    struct error later;

    if (!thread_is_measured(thread)) {
        interval_close(thread);
        return true;
    }
    /* A thread that ends the process may be the last to stop while the memory is still there. */
    if (ends_process || is_last_measured(thread))
        program_check_code(program);
    /* With very many functions, that makes room for the copies of its ledger. */
    if (ends_process && program->threads.count == 1) {
        space_forget_patches(program->space);
        site_table_free(program);
    }
    bool ok = program->engine->end_thread(thread, err);
    if (is_last_measured(thread))
        ok &= end_suspended_calls(thread, ok ? err : &later);
    thread->stage = THREAD_UNMEASURED;
    interval_close(thread);
    return ok;
}

void thread_free(struct thread *thread)
{
    struct program *program = program_of(thread);

    inheritors_remove(thread);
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
