/* Looking after the threads that are asleep in a call which a wake-up would end. An ignored signal
 * gives no warning, so we look now and then at when each fell asleep. */
#include "count/tracer/session.h"

#include <sys/param.h>

static const uint64_t SHORTEST_PERIOD_NS = MILLISECONDS(50), LONGEST_PERIOD_NS = MILLISECONDS(400);
/* Looking takes at most this part of our time. */
enum { PERIODIC_SHARE = 100, PROMPTED_SHARE = 10 };

/* A signal to a process wakes one thread, but any that we resume meanwhile takes it. The first then
 * fails with EINTR and never stops, unless its call is being followed. For that, we wake it. */
static void follow(struct session *session, struct task *task)
{
    struct error err;

    if (task->thread->process->thread_count > 1 && !task->wait.is_paused_by_us)
        session_check(session, wait_interrupt(&task->wait, task->thread, &err), &err);
}

static bool may_be_asleep(const struct task *task)
{
    return task->state == TASK_RUNNING && !task->is_suspended;
}

void session_follow_waiters(struct session *session, pid_t pid)
{
    struct waiters *waiters = &session->waiters;
    const struct task *leader = map_get(&session->tasks, (uint64_t)pid);
    uint64_t began_ns = clock_now_ns(), caught = 0;
    bool has_threads = !leader || leader->thread->process->thread_count > 1;

    if (has_threads &&
        (began_ns < waiters->rested_ns || !proc_status_number(pid, "SigCgt", 0, 16, &caught) ||
         (caught & SIGNAL_BIT(SIGCHLD))))
        return;
    map_each (entry, &session->tasks) {
        struct task *task = entry->value;
        if (task->thread->process->pid == pid && may_be_asleep(task) &&
            wait_look(&task->wait, task->thread))
            follow(session, task);
    }

    uint64_t took_ns = clock_now_ns() - began_ns;
    if (took_ns > MILLISECONDS(1))
        waiters->rested_ns = began_ns + took_ns * PROMPTED_SHARE;
}

/* Waking a thread adds to its counts, so in a region that waits for a first needless signal. */
static void look_at_all(struct session *session)
{
    struct waiters *waiters = &session->waiters;
    struct map stopping = {0}; /* the processes whose threads we have been resuming */
    uint64_t began_ns = clock_now_ns();
    bool has_found = false;

    map_each (entry, &session->tasks) {
        struct task *task = entry->value;
        if (task->has_had_signal)
            map_put(&stopping, (uint64_t)task->thread->process->pid, task);
        task->has_had_signal = false;
    }
    map_each (entry, &session->tasks) {
        struct task *task = entry->value;
        if (!may_be_asleep(task) || !wait_look(&task->wait, task->thread))
            continue;
        has_found = true;
        if (map_get(&stopping, (uint64_t)task->thread->process->pid) &&
            (waiters->has_dropped_signal || !thread_is_in_region(task->thread)))
            follow(session, task);
    }
    map_free(&stopping);
    waiters->period_ns =
        has_found ? SHORTEST_PERIOD_NS : MIN(2 * waiters->period_ns, LONGEST_PERIOD_NS);
    waiters->look_ns =
        began_ns + MAX(waiters->period_ns, (clock_now_ns() - began_ns) * PERIODIC_SHARE);
}

void session_note_deadline(struct session *session, const struct task *task)
{
    uint64_t *next_ns = &session->waiters.deadline_ns, deadline_ns = task->wait.deadline_ns;

    if (task->wait.stage == WAIT_FOLLOWED && deadline_ns && !task->wait.is_paused_by_us &&
        (!*next_ns || deadline_ns < *next_ns))
        *next_ns = deadline_ns;
}

static void end_overdue_waits(struct session *session, uint64_t now_ns)
{
    struct error err;

    session->waiters.deadline_ns = 0;
    map_each (entry, &session->tasks) {
        struct task *task = entry->value;
        if (task->wait.stage == WAIT_FOLLOWED && task->wait.deadline_ns &&
            task->wait.deadline_ns <= now_ns)
            session_check(session, wait_interrupt(&task->wait, task->thread, &err), &err);
        session_note_deadline(session, task);
    }
}

uint64_t session_tend_waiters(struct session *session)
{
    struct waiters *waiters = &session->waiters;
    /* On the program's only CPU, each look would be a context switch in its counts. */
    bool looks = session->is_under_way && session->phase == PHASE_MEASURING &&
                 (proc_has_several_cpus() || waiters->has_dropped_signal);

    if (waiters->deadline_ns && waiters->deadline_ns <= clock_now_ns())
        end_overdue_waits(session, clock_now_ns());
    if (looks && !waiters->look_ns) {
        waiters->period_ns = SHORTEST_PERIOD_NS;
        waiters->look_ns = clock_now_ns() + SHORTEST_PERIOD_NS;
    }
    if (looks && waiters->look_ns <= session->alarms.woken_ns)
        look_at_all(session);
    if (waiters->linger_end_ns && waiters->linger_end_ns <= session->alarms.woken_ns) {
        waiters->linger_end_ns = 0;
        session_interrupt(session, NULL);
    }

    uint64_t next_ns = looks ? waiters->look_ns : waiters->linger_end_ns;
    return next_ns && waiters->deadline_ns ? MIN(next_ns, waiters->deadline_ns)
                                           : MAX(next_ns, waiters->deadline_ns);
}
