/* Bringing all of a program's threads to a pause, and detaching from them. */
#include "session.h"

#include <errno.h>
#include <stdlib.h>

static const uint64_t LONGEST_LINGER_NS = SECONDS(1);

/* Its parent cannot pause until it has left their memory. */
static bool is_child_of_vfork(const struct session *session, const struct thread *thread)
{
    array_each (other, &program_of(thread)->threads) {
        const struct task *task = map_get(&session->tasks, (uint64_t)(*other)->tracee.tid);
        if ((*other)->process != thread->process && task && task->state == TASK_IN_VFORK)
            return true;
    }
    return false;
}

static bool is_leaving(const struct session *session, const struct task *task)
{
    const struct program *program = program_of(task->thread);

    if (task->is_lingering && task->wait.stage != WAIT_NONE && session->waiters.linger_end_ns &&
        !session->has_failed)
        return false;
    return session->phase == PHASE_LEAVING ||
           (program ? program->must_be_left : task->must_be_left);
}

bool session_is_gathering(const struct session *session, const struct task *task)
{
    const struct program *program = program_of(task->thread);

    return is_leaving(session, task) ||
           (session->attaching.is_under_way && program && !program->loading.has_begun &&
            !is_child_of_vfork(session, task->thread));
}

void session_interrupt(struct session *session, const struct program *program)
{
    struct error err;

    map_each (entry, &session->tasks) {
        struct task *task = entry->value;
        if ((task->state != TASK_RUNNING && task->state != TASK_IN_VFORK) ||
            (program && program_of(task->thread) != program))
            continue;
        session_check(session, wait_interrupt(&task->wait, task->thread, &err), &err);
    }
}

void session_leave(struct session *session)
{
    if (session->phase == PHASE_LEAVING)
        return;
    session->phase = PHASE_LEAVING;
    session->waiters.linger_end_ns = session->has_failed ? 0 : clock_now_ns() + LONGEST_LINGER_NS;
    if (!session->root.has_ended || session->is_attached)
        session->ended_ns = clock_now_ns();
    session_interrupt(session, NULL);
}

void session_leave_program(struct session *session, const struct program *program)
{
    session->is_leaving_some = true;
    session_interrupt(session, program);
}

void session_leave_task(struct session *session, struct task *task)
{
    struct program *program = program_of(task->thread);
    struct error err;

    if (is_leaving(session, task))
        return;
    session->is_leaving_some = task->must_be_left = true;
    if (program) {
        program->must_be_left = true;
        session_interrupt(session, program);
    } else if (task->state == TASK_RUNNING || task->state == TASK_IN_VFORK) {
        session_check(session, wait_interrupt(&task->wait, task->thread, &err), &err);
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
 * for the thread's link to the agent and its counters' mappings. */
static void make_safe_to_end(struct session *session, const task_list *parked)
{
    struct error err;

    array_each (task, parked) {
        struct thread *thread = (*task)->thread;
        session_check(session, thread_clear_program(thread, false, &err), &err);
        session_check(session, tracee_flush(&thread->tracee, &err), &err);
        thread->stage = thread->state ? THREAD_MEASURED : THREAD_UNMEASURED;
    }
}

static void release(struct session *session, const task_list *parked)
{
    bool are_all_out = true;
    struct error err;

    array_each (task, parked)
        are_all_out &=
            session_check(session, thread_move_out_of_stubs((*task)->thread, &err), &err) ||
            err.number == ESRCH;
    if (session->is_crashing)
        make_safe_to_end(session, parked);
    array_each (task, parked)
        session_check(session, thread_end((*task)->thread, &err), &err);
    array_each (task, parked) {
        struct thread *thread = (*task)->thread;
        bool unmap = are_all_out && program_of(thread) &&
                     is_whole_program_parked(session, program_of(thread));
        session_check(session, thread_clear_program(thread, unmap, &err), &err);
    }
    array_each (task, parked) {
        uint64_t limit_ns = session->has_failed ? 0 : session->waiters.linger_end_ns;

        (*task)->is_lingering = !wait_detaching(&(*task)->wait, (*task)->thread, limit_ns);
        if (!(*task)->is_lingering)
            session_check(session, tracee_detach(&(*task)->thread->tracee, &err), &err);
    }
    array_each (task, parked) {
        if ((*task)->is_lingering) {
            task_forget_program(*task);
            session_let_go(session, *task);
        } else {
            session_drop(session, *task);
        }
    }
}

/* False if one of them has yet to pause. When leaving, a vfork parent is waited for only once its
 * child has been let go. */
static bool list_paused(const struct session *session, struct task *task, task_list *parked,
                        task_list *exiting)
{
    const struct program *program = program_of(task->thread);

    for (size_t i = 0; i < (program ? program->threads.count : 1); i++) {
        if (program)
            task = map_get(&session->tasks, (uint64_t)program->threads.items[i]->tracee.tid);
        if (task->state == TASK_PARKED || task->state == TASK_EXITING)
            array_push(task->state == TASK_PARKED ? parked : exiting, task);
        else if (task->state != TASK_IN_VFORK || !is_leaving(session, task))
            return false;
    }
    return true;
}

/* For the task's program, or the task alone if it has none. */
static void check_gathered(struct session *session, struct task *task)
{
    const struct program *program = program_of(task->thread);
    bool is_joining = !is_leaving(session, task);
    task_list parked = {0}, exiting = {0};

    if (!session_is_gathering(session, task) || !list_paused(session, task, &parked, &exiting))
        parked.count = exiting.count = 0;
    if (!is_joining) {
        release(session, &parked);
        /* A leader that has exited stays until all of its threads have. */
        array_each (leaver, &exiting)
            session_drop(session, *leaver);
    } else if (parked.count && !session->has_failed) {
        session_join(session, &parked);
        if (program->must_be_left)
            check_gathered(session, task);
    }
    array_free(&parked);
    array_free(&exiting);
}

static bool has_program_to_leave(const struct session *session)
{
    map_each (entry, &session->tasks)
        if (is_leaving(session, entry->value))
            return true;
    return false;
}

void session_check_gathered(struct session *session, pid_t paused)
{
    tid_list firsts = {0}; /* the map changes as programs are let go */

    if (paused)
        array_push(&firsts, paused);
    for (struct map_entry *entry = NULL; !paused && (entry = map_next(&session->tasks, entry));) {
        const struct thread *thread = ((const struct task *)entry->value)->thread;
        if (!program_of(thread) || program_of(thread)->threads.items[0] == thread)
            array_push(&firsts, thread->tracee.tid);
    }
    array_each (tid, &firsts) {
        struct task *task = map_get(&session->tasks, (uint64_t)*tid);
        if (task)
            check_gathered(session, task);
    }
    array_free(&firsts);
    session->is_leaving_some = session->is_leaving_some && has_program_to_leave(session);
}
