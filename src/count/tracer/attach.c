/* Attaching. Processes are taken one at a time, so that each is paused only while its own probes go
 * in. A process's children are listed while it is paused: by then it has finished any fork that
 * began before it was traced, and no child of a vfork is still using its memory. */
#include "asm/elf.h"
#include "session.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* A process that has not paused by then, as in a wait for a disk, holds the others up no longer. */
static const uint64_t PAUSE_PATIENCE_NS = SECONDS(1);

static bool is_listed(const tid_list *list, pid_t pid)
{
    array_each (listed, list)
        if (*listed == pid)
            return true;
    return false;
}

/* One that the user named fails the run. For a descendant, the numbers become lower bounds. */
static void pass_over(struct session *session, pid_t pid, const struct error *why)
{
    struct attaching *attaching = &session->attaching;

    if (is_listed(&session->request->targets.pids, pid) || errno_is_shortage(why->number)) {
        session_fail(session, why);
    } else if (why->number != ESRCH && !proc_has_ended(pid)) {
        say_verbose("%s", why->text);
        if (!attaching->passed_over++)
            attaching->first_refusal = *why;
    }
}

/* ---- Seizing ---- */

/* A thread is ours already if one that we had seized started it; that one will report it. */
static bool is_excused(pid_t tid, const struct error *err)
{
    return err->number == ESRCH || proc_tracer_of(tid) == getpid() || proc_has_ended(tid);
}

/* Those that are not traced yet. `process` is NULL until one is. */
static bool seize_threads(struct session *session, pid_t pid, struct process **process,
                          struct error *err)
{
    tid_list tids = {0};
    bool ok = proc_threads(pid, &tids, err);

    array_each (tid, &tids) {
        if (!ok || map_get(&session->tasks, (uint64_t)*tid))
            continue;
        if (!tracee_seize(*tid, err)) {
            ok = is_excused(*tid, err);
            continue;
        }
        struct task *task = session_add(session, thread_new(*tid, *process), TASK_RUNNING);
        if (!*process) {
            *process = task->thread->process;
            (*process)->pid = pid;
            ok = thread_open_program(task->thread, session->run, err);
        }
    }
    array_free(&tids);
    return ok;
}

static void give_up_on(struct session *session, pid_t pid, struct program *program,
                       const struct error *why)
{
    pass_over(session, pid, why);
    if (program) {
        program->must_be_left = true;
        session_leave_program(session, program);
    }
}

/* Returns whether there is now a program to wait for. */
static bool seize_process(struct session *session, pid_t pid)
{
    struct process *process = NULL;
    struct error err;
    size_t seized = 0;
    bool ok = true;

    if (proc_tracer_of(pid) == getpid())
        return false;
    do {
        seized = session->tasks.count;
        ok = seize_threads(session, pid, &process, &err);
    } while (ok && session->tasks.count > seized);
    if (ok && process) {
        session_interrupt(session, process->program);
        return true;
    }
    if (ok)
        error_set(&err, "cannot trace process %d: it has already ended", pid);
    give_up_on(session, pid, process ? process->program : NULL, &err);
    return false;
}

void session_queue_children(struct session *session, pid_t pid)
{
    if (session->attaching.is_under_way && !session->request->targets.no_children)
        proc_child_processes(pid, &session->attaching.queue);
}

bool session_attach(struct session *session, struct error *err)
{
    const tid_list *named = &session->request->targets.pids;

    session->root.pid = named->items[0];
    session->is_attached = true;
    array_each (pid, named) {
        pid_t group = 0;

        if (!proc_find_target(*pid, &group, err))
            return false;
        if (group != *pid)
            return error_set(err, "%d is a thread of process %d; attach to that", *pid, group);
        array_push(&session->attaching.queue, *pid);
    }
    session->live_targets = named->count;
    session->attaching.is_under_way = true;
    return true;
}

void session_note_end(struct session *session, pid_t pid)
{
    session->live_targets -=
        session->live_targets && is_listed(&session->request->targets.pids, pid);
}

/* ---- Putting the probes in ---- */

static bool check_can_probe(const struct thread *thread, struct error *err)
{
    pid_t pid = thread->process->pid, sharer = 0;

    if (!regs_are_64_bit(&thread->tracee.regs))
        return error_set(err, "process %d is not an " ARCH_NAME " program", pid);
    if (!tracee_allows_any_call(thread->tracee.tid))
        return error_set(err,
                         "process %d has a seccomp filter, which might kill it when fnstat maps "
                         "its probes; with sudo, fnstat can suspend the filter",
                         pid);
    sharer = proc_untraced_memory_sharer(pid);
    return !sharer || error_set(err,
                                "process %d shares its memory with process %d, which its probes "
                                "would harm; attach again once one of them has ended",
                                pid, sharer);
}

static void resume_all(struct session *session, const task_list *parked)
{
    struct error err;

    array_each (task, parked) {
        /* After an inferior call it is no longer in the stop that can be listened to, but will
         * report its suspension again. */
        if ((*task)->is_suspended) {
            (*task)->is_suspended = false;
            session_check(session, tracee_interrupt(&(*task)->thread->tracee, &err), &err);
        }
        session_let_go(session, *task);
    }
}

static void start_measuring(struct session *session, const task_list *parked)
{
    struct error err;

    session_check(session, thread_load_program(parked->items[0]->thread, true, &err), &err);
    array_each (task, parked) {
        /* It may have been forked, but before there were probes to copy. */
        (*task)->thread->stage = THREAD_UNMEASURED;
        if (!session->has_failed)
            session_check(session, thread_start((*task)->thread, &err), &err);
    }
    if (session->has_failed)
        return;
    if (!session->began_ns)
        session->began_ns = clock_now_ns();
    resume_all(session, parked);
}

void session_join(struct session *session, const task_list *parked)
{
    struct thread *thread = parked->items[0]->thread;
    struct process *process = thread->process;
    size_t seized = session->tasks.count;
    struct error err;

    if (!seize_threads(session, process->pid, &process, &err) ||
        (run_has_probes(session->run) && !check_can_probe(thread, &err))) {
        give_up_on(session, process->pid, process->program, &err);
    } else if (session->tasks.count > seized) { /* a thread that was being born at the seizing */
        session_interrupt(session, process->program);
    } else {
        session_queue_children(session, process->pid);
        start_measuring(session, parked);
    }
}

/* ---- From one process to the next ---- */

static bool awaits_probes(const struct session *session)
{
    map_each (entry, &session->tasks) {
        const struct program *program = program_of(((const struct task *)entry->value)->thread);
        if (program && !program->loading.has_begun)
            return true;
    }
    return false;
}

void session_attach_further(struct session *session)
{
    struct attaching *attaching = &session->attaching;
    bool is_waiting = awaits_probes(session);

    if (is_waiting && clock_now_ns() < attaching->patience_end_ns)
        return;
    while (!session->has_failed && attaching->next < attaching->queue.count) {
        if (seize_process(session, attaching->queue.items[attaching->next++])) {
            attaching->patience_end_ns = clock_now_ns() + PAUSE_PATIENCE_NS;
            return;
        }
    }
    if (!session->is_under_way && !session->has_failed && session->tasks.count &&
        (session->began_ns || !is_waiting)) {
        attaching->done_ns = clock_now_ns();
        session->began_ns = session->began_ns ? session->began_ns : attaching->done_ns;
        session_check_attached(session);
        say_verbose("attached to %zu threads", session->tasks.count);
    }
    attaching->is_under_way = is_waiting;
}
