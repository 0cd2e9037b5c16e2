/* New threads and processes. A child's first stop and its parent's report of it come in either
 * order, and the report may never come. */
#include "session.h"

#include <stdlib.h>
#include <unistd.h>

static void welcome(struct session *session, struct thread *child)
{
    struct tracee_event *early = map_remove(&session->strays, (uint64_t)child->tracee.tid);

    session_add(session, child, TASK_NEWBORN);
    if (early)
        tracee_put_back(early);
    free(early);
}

bool session_adopt_child(struct session *session, struct task *parent, struct error *err)
{
    pid_t tid = 0;

    if (!tracee_other_tid(parent->thread->tracee.tid, &tid, err))
        return false;
    if (map_get(&session->tasks, (uint64_t)tid))
        return true; /* adopted already */

    struct thread *child = thread_new_child(parent->thread, tid, err);
    if (child)
        welcome(session, child);
    return child;
}

/* Only its own children: its registers say what kind they are, and another thread may have been
 * making another kind. */
void session_adopt_strays(struct session *session, struct task *dying)
{
    pid_t returned = (pid_t)dying->thread->tracee.regs.rax;
    tid_list children = {0};
    struct error err;

    if (!thread_was_forking(dying->thread) || returned <= 0)
        return;
    /* The call's result is of no use in a pid namespace, and not every kernel has the list. */
    array_push(&children, returned);
    proc_children(dying->thread->tracee.tid, &children);
    array_each (tid, &children) {
        if (map_get(&session->tasks, (uint64_t)*tid) || proc_tracer_of(*tid) != getpid())
            continue;

        struct thread *child = thread_new_child(dying->thread, *tid, &err);
        if (session_check(session, child, &err))
            welcome(session, child);
    }
    array_free(&children);
}

/* Nobody waits for a dying thread's parent to report it. */
void session_keep_stray(struct session *session, const struct tracee_event *event)
{
    struct tracee tracee = {.tid = event->tid};
    struct error err;

    free(map_remove(&session->strays, (uint64_t)event->tid));
    if (event->kind == TRACEE_EXITING)
        session_check(session, tracee_resume(&tracee, 0, &err), &err);
    else
        map_put(&session->strays, (uint64_t)event->tid, must_copy(event, 1, sizeof *event));
}
