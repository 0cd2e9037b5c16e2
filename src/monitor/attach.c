/* Attaching and detaching, for both of which every thread is first brought to a pause. */
#include "session.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

typedef ARRAY(struct task *) task_list;

bool session_is_gathering(const struct session *session, const struct task *task)
{
    const struct program *program = program_of(task->thread);

    return session->phase != PHASE_MEASURING || (program && program->must_be_left);
}

/* With no program, those of every program. */
static void interrupt_all(struct session *session, const struct program *program)
{
    struct error err;

    map_each (entry, &session->tasks) {
        struct task *task = entry->value;
        if ((task->state != TASK_RUNNING && task->state != TASK_IN_VFORK) ||
            (program && program_of(task->thread) != program))
            continue;
        session_check(session, tracee_interrupt(&task->thread->tracee, &err), &err);
    }
}

/* A thread is ours already if one that we had seized started it; that one will report it. */
static bool is_excused(pid_t tid, const struct error *err)
{
    return err->number == ESRCH || proc_tracer_of(tid) == getpid() || proc_has_ended(tid);
}

static bool seize_threads(struct session *session, struct process **process, struct error *err)
{
    tid_list tids = {0};
    bool ok = proc_threads(session->root, &tids, err);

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
            (*process)->pid = session->root;
            ok = thread_open_program(task->thread, &session->tally->run, err);
        }
    }
    array_free(&tids);
    return ok;
}

bool session_attach(struct session *session, pid_t pid, struct error *err)
{
    struct process *process = NULL;
    pid_t group = 0;
    size_t seized = 0;

    if (!proc_find_target(pid, &group, err))
        return false;
    if (group != pid)
        return error_set(err, "%d is a thread of process %d; attach to that", pid, group);
    session->root = pid;
    session->is_attached = true;
    session->phase = PHASE_GATHERING;
    do {
        seized = session->tasks.count;
        if (!seize_threads(session, &process, err))
            return false;
    } while (session->tasks.count > seized);
    interrupt_all(session, NULL);
    if (!seized)
        error_set(err, "cannot trace process %d: it has already ended", pid);
    return seized;
}

void session_leave(struct session *session)
{
    if (session->phase == PHASE_LEAVING)
        return;
    session->phase = PHASE_LEAVING;
    if (!session->root_has_ended)
        session->ended_ns = clock_now_ns();
    interrupt_all(session, NULL);
}

void session_leave_program(struct session *session, const struct program *program)
{
    session->is_leaving_some = true;
    interrupt_all(session, program);
}

static bool load_running_program(const struct session *session, struct thread *thread,
                                 struct error *err)
{
    pid_t pid = thread->process->pid;

    if (!program_of(thread) || program_of(thread)->is_loaded)
        return true;
    if (run_has_probes(&session->tally->run) && !tracee_is_64_bit(&thread->tracee))
        return error_set(err, "process %d is not an x86-64 program", pid);
    if (run_has_probes(&session->tally->run) && !tracee_allows_any_call(thread->tracee.tid))
        return error_set(err,
                         "process %d has a seccomp filter, which might kill it when fnstat maps "
                         "its probes; with sudo, fnstat can suspend the filter",
                         pid);
    return thread_load_program(thread, true, err);
}

static void start_measuring(struct session *session, const task_list *parked)
{
    struct error err;

    array_each (task, parked)
        if (!session->has_failed)
            session_check(session, load_running_program(session, (*task)->thread, &err), &err);
    array_each (task, parked)
        if (!session->has_failed)
            session_check_start(session, (*task)->thread);
    array_each (task, parked)
        if (!session->has_failed)
            session_check(session, thread_start((*task)->thread, &err), &err);
    if (session->has_failed)
        return;

    session->phase = PHASE_MEASURING;
    session->began_ns = clock_now_ns();
    array_each (task, parked) {
        /* After an errand it is no longer in the stop that can be listened to, but will report
         * its suspension again. */
        if ((*task)->is_suspended) {
            (*task)->is_suspended = false;
            session_check(session, tracee_interrupt(&(*task)->thread->tracee, &err), &err);
        }
        session_let_go(session, *task);
    }
}

/* A thread that waits for its vfork child may be in a stub, and cannot be stopped. */
static bool is_whole_program_parked(const struct session *session, const struct program *program)
{
    array_each (thread, &program->threads) {
        const struct task *task = map_get(&session->tasks, (uint64_t)(*thread)->tracee.tid);
        if (task->state == TASK_IN_VFORK)
            return false;
    }
    return true;
}

/* Ending a thread may crash again, so in a rescue its probes go first. It is still worth trying,
 * for the thread's gs base and its counters' mappings. */
static void make_safe_to_end(struct session *session, const task_list *parked)
{
    struct error err;

    array_each (task, parked) {
        struct thread *thread = (*task)->thread;
        session_check(session, thread_clear_program(thread, false, &err), &err);
        session_check(session, tracee_flush(&thread->tracee, &err), &err);
        thread->is_started = thread->state != NULL;
    }
}

static void release(struct session *session, const task_list *parked)
{
    bool all_surfaced = true;
    struct error err;

    array_each (task, parked)
        all_surfaced &= session_check(session, thread_surface((*task)->thread, &err), &err) ||
                        err.number == ESRCH;
    if (session->is_crashing)
        make_safe_to_end(session, parked);
    array_each (task, parked)
        session_check(session, thread_end((*task)->thread, &err), &err);
    array_each (task, parked) {
        struct thread *thread = (*task)->thread;
        bool unmap = all_surfaced && program_of(thread) &&
                     is_whole_program_parked(session, program_of(thread));
        session_check(session, thread_clear_program(thread, unmap, &err), &err);
    }
    array_each (task, parked)
        session_check(session, tracee_detach(&(*task)->thread->tracee, &err), &err);
    array_each (task, parked)
        session_drop(session, *task);
}

static bool list_gathered(const struct session *session, task_list *parked, task_list *exiting)
{
    /* A vfork parent is waited for only once its child has been let go. */
    map_each (entry, &session->tasks) {
        struct task *task = entry->value;
        if (!session_is_gathering(session, task) || task->state == TASK_IN_VFORK)
            continue;
        if (task->state != TASK_PARKED && task->state != TASK_EXITING)
            return false;
        array_push(task->state == TASK_PARKED ? parked : exiting, task);
    }
    return true;
}

void session_check_gathered(struct session *session)
{
    task_list parked = {0}, exiting = {0};

    if (list_gathered(session, &parked, &exiting)) {
        if (session->phase == PHASE_GATHERING && !session->has_failed && parked.count) {
            start_measuring(session, &parked);
        } else if (session->phase != PHASE_GATHERING) {
            session->is_leaving_some = false;
            release(session, &parked);
            /* A leader that has exited stays until all of its threads have. */
            array_each (task, &exiting)
                session_drop(session, *task);
        }
    }
    array_free(&parked);
    array_free(&exiting);
}
