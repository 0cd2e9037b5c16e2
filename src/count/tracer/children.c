/* New threads and processes. A child's first stop and its parent's report of it come in either
 * order, and the report may never come. */
#include "linux/space/undumpable.h"
#include "session.h"

#include <errno.h>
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

    welcome(session, thread_new_child(parent->thread, tid, err));
    return true;
}

/* Only its own children: its registers say what kind they are, and another thread may have been
 * making another kind. */
void session_adopt_strays(struct session *session, struct task *dying)
{
    pid_t returned = (pid_t)regs_result(&dying->thread->tracee.regs);
    tid_list children = {0};
    struct error err;

    if (!thread_was_forking(dying->thread) || returned <= 0)
        return;
    /* The call's result is of no use in a pid namespace, and not every kernel has the list. */
    array_push(&children, returned);
    proc_children(dying->thread->tracee.tid, &children);
    array_each (tid, &children) {
        if (!map_get(&session->tasks, (uint64_t)*tid) && proc_tracer_of(*tid) == getpid())
            welcome(session, thread_new_child(dying->thread, *tid, &err));
    }
    array_free(&children);
}

/* It stays traced, since what it executes may be measured again. */
static bool run_unmeasured(struct session *session, struct task *task, struct error *err)
{
    struct thread *thread = task->thread;
    struct program *program = program_of(thread);
    const struct pc_map_entry *pc_entry =
        space_pc_entry(program->space, tracee_pc(&thread->tracee));

    run_note_lack(session->run, "a process that fnstat may not look into; with sudo it may");
    if (!space_drop_patched_pages(program->space, &thread->tracee, err))
        return false;
    if (pc_entry)
        site_leave_stub(thread, pc_entry);
    if (program->state)
        regs_set_thread_state(&thread->tracee.regs, 0);
    thread->tracee.regs_changed = true;
    task_forget_program(task);
    return true;
}

bool session_start_child(struct session *session, struct task *task, struct error *err)
{
    struct thread *thread = task->thread;
    struct space *space = program_of(thread) ? program_of(thread)->space : NULL;

    if (space && space->memory.fd == SPACE_NOT_YET_OPEN &&
        !space_open_late(space, &thread->tracee, err))
        return err->number != ESRCH && run_unmeasured(session, task, err);
    return thread_start(thread, err);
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
