/* What each event of a traced thread leads to. */
#include "asm/elf.h"
#include "holds.h"
#include "linux/supervisor.h"

#include <errno.h>
#include <stdlib.h>

void session_fail(struct session *session, const struct error *err)
{
    if (!session->has_failed)
        session->failure = *err;
    session->has_failed = true;
}

bool session_check(struct session *session, bool ok, const struct error *err)
{
    if (!ok && err->number != ESRCH)
        session_fail(session, err);
    return ok;
}

struct task *session_add(struct session *session, struct thread *thread, enum task_state state)
{
    struct task *task = must_alloc(1, sizeof *task);

    task->thread = thread;
    task->state = state;
    map_put(&session->tasks, (uint64_t)thread->tracee.tid, task);
    return task;
}

void task_forget_program(struct task *task)
{
    struct thread *former = task->thread;

    task->thread = thread_new(former->tracee.tid, NULL);
    task->thread->process->pid = former->process->pid;
    task->thread->tracee = former->tracee;
    task->thread->tracee.recovery = (struct tracee_recovery){0};
    task->thread->starter = former->starter;
    thread_free(former);
}

void session_drop(struct session *session, struct task *task)
{
    struct error err;

    session_check(session, thread_end(task->thread, &err), &err);
    map_remove(&session->tasks, (uint64_t)task->thread->tracee.tid);
    thread_free(task->thread);
    free(task);
}

static bool resume(struct task *task, struct error *err)
{
    struct thread *thread = task->thread;
    bool follows = wait_resuming(&task->wait, thread, task->signal);

    if (thread->stop.is_stepping)
        return tracee_step(&thread->tracee, task->signal, err);
    return (follows ? tracee_resume_to_system_call : tracee_resume)(&thread->tracee, task->signal,
                                                                    err);
}

void session_let_go(struct session *session, struct task *task)
{
    struct tracee *tracee = &task->thread->tracee;
    struct error err;

    /* A pause would come before the breakpoint that it has yet to report, again and again. */
    if ((session_is_gathering(session, task) || session->has_failed) &&
        !thread_has_unreported_trap(task->thread)) {
        session_check(session, tracee_interrupt(tracee, &err), &err);
    }
    if (task->state == TASK_STOPPED || task->state == TASK_PARKED)
        task->state = TASK_RUNNING;
    /* A suspension is part of the program's own time, so the interval runs on through it. */
    if (task->is_suspended && !session_is_gathering(session, task)) {
        session_check(session, tracee_listen(tracee, &err), &err);
        return;
    }
    if (session->phase == PHASE_MEASURING && !session->attaching.is_under_way &&
        wait_will_restart(&task->wait, task->thread, task->signal))
        restarts_note(&session->builder->restarts, task->thread);
    if (!session->has_failed &&
        !session_check(session, thread_resuming(task->thread, &err), &err)) {
        if (err.number == ESRCH)
            return;
        session_check(session, tracee_interrupt(tracee, &err), &err);
    }
    session_check(session, resume(task, &err), &err);
    task->signal = 0;
}

static void doubt_if_inheritor(struct run *run, const struct thread *unmeasured)
{
    if (unmeasured->inheritor)
        run->caveats.doubt =
            "a program that a call started ran unmeasured, so its counts are missing";
}

/* The command itself is refused, as there would be nothing to measure. */
static bool restore_privileges(struct session *session, struct task *task, const char *lost,
                               struct error *err)
{
    char *name = proc_thread_name(task->thread->tracee.tid);
    bool ok = session->is_under_way || session->is_attached ||
              error_set(err,
                        "%s would lose its %s if an ordinary user traced it; run fnstat with sudo, "
                        "or measure a copy of the file",
                        name, lost);

    if (ok && regs_are_64_bit(&task->thread->tracee.regs) &&
        privileges_exec_again(task->thread, session->run, err)) {
        say_note("%s runs unmeasured, so that it keeps its %s; with sudo it would be measured",
                 name, lost);
        session_leave_task(session, task);
    } else if (ok) {
        say_note("%s runs without its %s; run fnstat with sudo to keep that", name, lost);
    }
    run_note_lack(session->run, "a program with privileges of its own");
    free(name);
    return ok;
}

static bool load_new_program(struct session *session, struct task *task, struct error *err)
{
    struct thread *thread = task->thread;
    struct run *run = session->run;
    pid_t pid = thread->tracee.tid;

    if (!tracee_finish_exec(&thread->tracee, err))
        return false;

    const char *lost = privileges_lost(pid);
    if (lost)
        return restore_privileges(session, task, lost, err);
    if (run_has_probes(run) && !regs_are_64_bit(&thread->tracee.regs)) {
        char *name = proc_thread_name(pid);
        say_note("%s is not an " ARCH_NAME " program, so it runs unmeasured", name);
        doubt_if_inheritor(run, thread);
        if (!run->catalog.region_count)
            run_lose_counts(run, "%s is not an " ARCH_NAME " program", name);
        free(name);
        return true;
    }
    if (!thread_open_program(thread, run, err)) {
        if (err->number != EACCES || !session->is_under_way)
            return false;
        say_note("%s, so it runs unmeasured; with sudo it would not", err->text);
        run_note_lack(session->run, "a program that fnstat may not read");
        return true;
    }
    return session->phase != PHASE_MEASURING ||
           (thread_load_program(thread, false, err) && thread_start(thread, err));
}

/* The thread that executed takes the leader's id, and the leader vanishes with no event. */
static struct task *on_exec(struct session *session, const struct tracee_event *event)
{
    struct error err;
    pid_t former = event->tid;

    session_check(session, tracee_other_tid(event->tid, &former, &err), &err);
    struct task *task = map_get(&session->tasks, (uint64_t)former);
    struct thread *successor = thread_new(event->tid, NULL);
    if (task) {
        session_check(session, thread_stopped(task->thread, event->seen_ns, &err), &err);
        session_check(session, thread_end(task->thread, &err), &err);
        thread_pass_on_inheritor(task->thread, successor);
        successor->starter = task->thread->starter;
        session_drop(session, task);
    }
    task = map_get(&session->tasks, (uint64_t)event->tid);
    if (task)
        session_drop(session, task);
    if (!session->root.has_execed && !session->is_attached)
        session->began_ns = event->seen_ns;
    session->root.has_execed = true;
    return session_add(session, successor, TASK_STOPPED);
}

static bool is_root_all_suspended(const struct session *session)
{
    map_each (entry, &session->tasks) {
        const struct task *task = entry->value;
        if (task->thread->process->pid == session->root.pid && !task->is_suspended &&
            task->state != TASK_EXITING && task->state != TASK_IN_VFORK)
            return false;
    }
    return true;
}

/* The shell hears of a stop only when it is complete, or a late thread's would seem a new one. */
static void mirror_job_control(struct session *session, const struct task *task, int signal)
{
    if (session->is_attached || task->thread->process->pid != session->root.pid ||
        task->is_suspended == session->root.is_suspended ||
        (task->is_suspended && !is_root_all_suspended(session)))
        return;
    session->root.is_suspended = task->is_suspended;
    supervisor_mirror_stop(session->root.pid, task->is_suspended ? signal : SIGCONT);
}

static bool on_pause(struct session *session, struct task *task, const struct tracee_event *event,
                     struct error *err)
{
    struct thread *thread = task->thread;
    bool was_suspended = task->is_suspended;

    task->is_suspended = event->kind == TRACEE_SUSPENDED;
    if (task->is_suspended || was_suspended)
        mirror_job_control(session, task, event->signal);

    bool is_gathered = session_is_gathering(session, task) && !thread_has_unreported_trap(thread);
    if (is_gathered)
        task->state = TASK_PARKED;
    if (task->is_suspended && !session_is_gathering(session, task))
        return true;
    if (!is_gathered)
        task->is_suspended = false;
    return thread_stopped(thread, event->seen_ns, err);
}

static bool on_signal(struct session *session, struct task *task, const struct tracee_event *event,
                      struct error *err)
{
    struct error flaw;

    task->signal = event->signal;
    task->has_had_signal = true;
    if (!thread_signalled(task->thread, event->seen_ns, &task->signal, err))
        return false;
    if (task->signal && storm_has_stalled(task, event->seen_ns)) {
        error_set(&flaw,
                  "the measuring of process %d ended early, as its signals came faster than fnstat "
                  "could pass them on; `fnstat run` does not stop at signals",
                  task->thread->process->pid);
        catalog_note_flaw(&session->run->catalog, &flaw);
        session_leave_task(session, task);
    }
    return true;
}

static bool on_stop(struct session *session, struct task *task, const struct tracee_event *event,
                    struct error *err)
{
    struct thread *thread = task->thread;

    if (event->kind == TRACEE_SYSCALL)
        return wait_at_system_call(&task->wait, thread, err) &&
               thread_stopped(thread, event->seen_ns, err);
    if (wait_at_stop(&task->wait, thread, event, task->is_suspended) &&
        event->kind == TRACEE_SIGNAL) {
        session->waiters.has_dropped_signal = true;
        return thread_stopped(thread, event->seen_ns, err);
    }
    switch (event->kind) {
    case TRACEE_SIGNAL:
        return on_signal(session, task, event, err);
    case TRACEE_PAUSED:
    case TRACEE_SUSPENDED:
        return on_pause(session, task, event, err);
    case TRACEE_EXECED:
        return load_new_program(session, task, err);
    case TRACEE_CLONED:
    case TRACEE_VFORKED:
        task->state = event->kind == TRACEE_VFORKED ? TASK_IN_VFORK : TASK_STOPPED;
        return session_adopt_child(session, task, err) &&
               thread_stopped(thread, event->seen_ns, err);
    case TRACEE_EXITING:
        task->state = TASK_EXITING;
        task->is_suspended = false;
        session_adopt_strays(session, task);
        if (event->tid == thread->process->pid && event->tid != session->root.pid)
            session_follow_waiters(session, proc_parent_of(event->tid));
        return thread_stopped(thread, event->seen_ns, err) && thread_end(thread, err);
    default:
        return thread_stopped(thread, event->seen_ns, err);
    }
}

static void on_death(struct session *session, struct task *task, const struct tracee_event *event)
{
    struct error err;

    if (event->tid == session->root.pid) {
        session->root.has_ended = true;
        session->root.exit_status = event->exit_status;
        if (!session->is_attached)
            supervisor_note_fatal_signal(event->signal);
        session->ended_ns = event->seen_ns;
        if (session->root.is_suspended)
            supervisor_mirror_stop(session->root.pid, SIGCONT);
    }
    if (task) {
        session_check(session, thread_stopped(task->thread, event->seen_ns, &err), &err);
        session_drop(session, task);
    }
    free(map_remove(&session->strays, (uint64_t)event->tid));
}

/* The engines may run inferior calls, so they never see a stop on the way into a system call. */
static void pass_system_call(struct session *session, struct task *task)
{
    struct thread *thread = task->thread;
    struct error err;
    bool ok = tracee_load(&thread->tracee, &err) &&
              wait_at_system_call(&task->wait, thread, &err) &&
              (!(session_is_gathering(session, task) || session->has_failed) ||
               wait_interrupt(&task->wait, thread, &err)) &&
              resume(task, &err);

    if (session_check(session, ok, &err))
        session_note_deadline(session, task);
}

void session_handle(struct session *session, const struct tracee_event *event)
{
    struct task *task = event->kind == TRACEE_EXECED
                            ? on_exec(session, event)
                            : map_get(&session->tasks, (uint64_t)event->tid);
    struct error err;

    if (event->kind == TRACEE_GONE) {
        on_death(session, task, event);
        return;
    }
    if ((!task || task->state == TASK_NEWBORN) && event->kind != TRACEE_EXITING &&
        tracee_kill_if_helper(event->tid))
        return;
    if (!task) {
        session_keep_stray(session, event);
        return;
    }
    if (event->kind == TRACEE_SYSCALL && task->wait.stage != WAIT_FOLLOWED) {
        pass_system_call(session, task);
        return;
    }

    bool is_newborn = task->state == TASK_NEWBORN && event->kind != TRACEE_EXITING;
    if (is_newborn && session_give_up_child(session, task))
        return;
    task->state = TASK_STOPPED;

    bool ok = tracee_load(&task->thread->tracee, &err);
    if (ok && is_newborn)
        session_check(session, session_start_child(session, task, &err), &err);
    ok = ok && on_stop(session, task, event, &err);
    if (!session_check(session, ok, &err) && err.number == ESRCH) {
        if (task->state != TASK_EXITING)
            task->state = TASK_RUNNING; /* to its death */
        return;
    }
    session_check_start(session, task->thread);
    if (program_of(task->thread) && program_of(task->thread)->must_be_left)
        session_leave_program(session, program_of(task->thread));
    holds_note(session, task->thread, event->seen_ns);
    if (task->state != TASK_PARKED &&
        !(event->kind == TRACEE_SIGNAL && session_hold_tracer(session, task)))
        session_let_go(session, task);
}
