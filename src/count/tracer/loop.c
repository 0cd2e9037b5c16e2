/* The one loop over a traced program's events. */
#include "linux/supervisor.h"
#include "session.h"

#include <string.h>
#include <sys/param.h>

static const uint64_t STRAGGLER_PATIENCE_NS = SECONDS(1), TICK_NS = MILLISECONDS(20);

static uint64_t deadline_of(const struct session *session)
{
    uint64_t duration = session->request->duration_ns;

    return duration && session->is_under_way ? session->attaching.done_ns + duration : 0;
}

static uint64_t patience_end(const struct session *session)
{
    bool has_stragglers = session->root.has_ended && !session->is_attached;

    return has_stragglers ? session->ended_ns + STRAGGLER_PATIENCE_NS : 0;
}

/* Sets the alarm for the next thing that is due, if that has changed. */
static void schedule(struct session *session)
{
    const struct attaching *attaching = &session->attaching;
    uint64_t due[] = {deadline_of(session), patience_end(session), 0,
                      attaching->is_under_way ? attaching->patience_end_ns : 0,
                      session_tend_waiters(session)},
             next = UINT64_MAX;

    if (session->run->engines.wants_ticks && !session->alarms.tick_ns)
        session->alarms.tick_ns = clock_now_ns() + TICK_NS;
    due[2] = session->alarms.tick_ns;
    for (size_t i = 0; i < COUNT_OF(due); i++)
        if (due[i] > session->alarms.woken_ns)
            next = MIN(next, due[i]);
    if (next != UINT64_MAX && next != session->alarms.next_ns)
        supervisor_wake_at(next);
    session->alarms.next_ns = next;
}

static void tick(struct session *session)
{
    struct error err;

    session->alarms.tick_ns = 0;
    map_each (entry, &session->tasks) {
        struct task *task = entry->value;
        if (task->state == TASK_RUNNING && !task->is_suspended)
            session_check(session, thread_tick(task->thread, &err), &err);
    }
}

static void take_events(struct session *session, const struct supervisor_events *events)
{
    uint64_t now = clock_now_ns(), deadline = deadline_of(session);
    struct error err;

    session->alarms.woken_ns = now;
    if (session->alarms.tick_ns && now >= session->alarms.tick_ns)
        tick(session);
    session->ending.was_told_to_end |= (events->signals & ENDING_SIGNALS) != 0;
    session->ending.is_orphaned |= events->is_orphaned;
    if (events->internal_error) {
        error_set(&err, "internal error (%s)", strsignal(events->internal_error));
        session_fail(session, &err);
    }
    if (events->is_out_of_memory) {
        error_set(&err, MEMORY_RUN_OUT);
        session_fail(session, &err);
    }
    if (!session->is_attached && !session->root.has_ended)
        supervisor_pass_on(events->signals, session->root.pid);
    session->ending.is_overdue |= deadline && now >= deadline;
    if (patience_end(session) && now >= patience_end(session) && !session->ending.was_told_to_end)
        say_note("the program has ended, but what it started is still running and being "
                 "measured; press Ctrl-C to leave it running and see the counts");
}

/* A program that we started decides for itself what Ctrl-C means. */
static bool should_leave(const struct session *session)
{
    if (session->has_failed || session->ending.is_orphaned || session->ending.is_overdue)
        return true;
    if (session->is_attached)
        return session->ending.was_told_to_end || !session->live_targets;
    return session->root.has_ended && session->ending.was_told_to_end;
}

static bool has_more_to_do(const struct session *session)
{
    bool awaits_child = !session->is_attached && !session->root.has_ended &&
                        !session->ending.is_orphaned && !session->is_crashing;

    return session->tasks.count || awaits_child;
}

/* The supervisor's events would cut a write short, so where calls are written out they come only
 * during the wait. */
static void block_events(const struct session *session, bool block)
{
    if (session->request->on_call || session->request->on_timed_call)
        supervisor_block_events(block);
}

/* A script may well go on, and end with 0, after the program that it ran has crashed. */
static void note_death(struct session *session, const struct tracee_event *event)
{
    const struct task *task = map_get(&session->tasks, (uint64_t)event->tid);
    struct result *result = session->builder->result;
    int signal = event->exit_status - 128;

    session_note_end(session, event->tid);
    if (!task || task->thread->process->pid != event->tid || event->tid == session->root.pid)
        return;
    result->used_children = true;
    result->crashed_children +=
        signal > 0 && signal < NSIG && ((FAULT_SIGNALS | SIGNAL_BIT(SIGABRT)) & SIGNAL_BIT(signal));
}

/* Returns the thread, if all that happened is that it paused; else 0. */
static pid_t handle_next_event(struct session *session, bool *all_gone)
{
    struct tracee_event event;
    struct error err;

    block_events(session, false);
    *all_gone =
        !session_check(session, tracee_wait(&event, session->tasks.count > 1, &err), &err) ||
        event.kind == TRACEE_ALL_GONE;
    block_events(session, true);
    if (!*all_gone && event.kind == TRACEE_GONE)
        note_death(session, &event);
    /* Its new program gets its probes as any other does, and is not gathered. */
    if (!*all_gone && event.kind == TRACEE_EXECED)
        session_queue_children(session, event.tid);
    if (!*all_gone && event.kind != TRACEE_NOTHING)
        session_handle(session, &event);
    if (session->builder->on_call_failed)
        session_fail(session, &session->builder->on_call_error);
    return !*all_gone && event.kind == TRACEE_PAUSED ? event.tid : 0;
}

void session_run(struct session *session)
{
    pid_t paused = 0;

    for (bool all_gone = false; !all_gone;) {
        struct supervisor_events events;

        if (!session->is_crashing && supervisor_take_events(&events))
            take_events(session, &events);
        if (should_leave(session) && session->phase != PHASE_LEAVING) {
            session_leave(session);
            paused = 0;
        }
        if (session->phase == PHASE_LEAVING || session->is_leaving_some ||
            session->attaching.is_under_way)
            session_check_gathered(session, paused);
        session_resume_tracers(session);
        if (session->phase != PHASE_LEAVING && session->attaching.is_under_way)
            session_attach_further(session);
        if (!session->is_crashing)
            schedule(session);
        if (!has_more_to_do(session))
            return;
        if (session->phase == PHASE_LEAVING || !should_leave(session))
            paused = handle_next_event(session, &all_gone);
    }
}

void session_rescue(struct session *session)
{
    tracee_abandon_inferior_call();
    builder_abandon(session->builder);
    session->is_crashing = session->has_failed = true;
    /* A forked child that has yet to start stays so, as its patches may need putting right. */
    map_each (entry, &session->tasks) {
        struct thread *thread = ((struct task *)entry->value)->thread;
        if (thread_is_measured(thread))
            thread->stage = THREAD_UNMEASURED;
    }
    session->phase = PHASE_MEASURING;
    session_leave(session);
    map_each (entry, &session->tasks) {
        struct task *task = entry->value;
        if (task->state == TASK_STOPPED)
            session_let_go(session, task);
    }
    session_run(session);
}
