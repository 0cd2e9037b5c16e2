/* Where each thread's time goes. Switch records say when it is on a CPU, and whether it left one
 * willingly. The scheduler's tracepoints add how it sleeps, where, and when it is woken. */
#include "sample/session.h"

#include <string.h>
#include <sys/param.h>

enum { UNINTERRUPTIBLE = 2, BRIEF_WAIT_MS = 30 };

/* Of a thread that waits very often, only some waits are seen with their stacks. */
static uint32_t stack_of_wait(struct session *session, struct task *task, uint64_t end_ns)
{
    bool is_brief = end_ns - task->since_ns < MILLISECONDS(BRIEF_WAIT_MS);

    if (task->has_wait_stack) {
        task->seen_stack = task->wait_stack;
        task->seen_ns = is_brief ? end_ns : 0;
        return task->wait_stack;
    }
    if (!is_brief || !task->seen_ns || task->since_ns - task->seen_ns > MILLISECONDS(BRIEF_WAIT_MS))
        return PROFILE_NONE;
    session->has_borrowed_stacks = true;
    return task->seen_stack;
}

static void end_state(struct session *session, struct task *task, uint64_t end_ns)
{
    bool is_wait = state_is_wait(task->state);

    if (end_ns <= task->since_ns)
        return;
    if (!session->request->no_wait)
        span_table_add(
            &session->states,
            (struct profile_span){task->since_ns, end_ns, end_ns - task->since_ns, task->index,
                                  is_wait ? stack_of_wait(session, task, end_ns) : PROFILE_NONE,
                                  task->state});
    task->since_ns = end_ns;
}

void state_change(struct session *session, struct task *task, enum thread_state state)
{
    end_state(session, task, session->now_ns);
    task->state = state;
    task->is_guess = false;
    task->wait_kind = STATE_ON_CPU;
    task->has_wait_stack &= state_is_wait(state);
}

static void switch_in(struct session *session, struct task *task, int cpu)
{
    if (task->state == STATE_ON_CPU)
        task->state = task->is_guess ? STATE_RUNNABLE : STATE_UNKNOWN;
    state_change(session, task, STATE_ON_CPU);
    task->migrations += task->cpu >= 0 && task->cpu != cpu;
}

static void switch_out(struct session *session, struct task *task, bool is_preempted)
{
    enum thread_state next = task->wait_kind;

    if (next == STATE_ON_CPU && is_preempted)
        next = STATE_RUNNABLE;
    else if (next == STATE_ON_CPU)
        next = STATE_WAITING;
    if (task->state != STATE_ON_CPU)
        task->state = task->is_guess ? STATE_ON_CPU : STATE_UNKNOWN;
    state_change(session, task, next);
    task->switches++;
}

void state_take_switch(struct session *session, struct task *task, const struct record *record)
{
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        switch_out(session, task, record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    else
        switch_in(session, task, record->cpu);
    task->cpu = record->cpu;
}

static uint64_t field_of(const struct record *record, struct trace_field field)
{
    uint64_t value = 0;

    if (field.size <= sizeof value && field.offset + field.size <= record->size)
        memcpy(&value, record->bytes + field.offset, field.size);
    return value;
}

void state_know_outer_tid(struct session *session, struct task *task, pid_t outer_tid)
{
    if (task->outer_tid == outer_tid)
        return;
    if (map_get(&session->tasks_by_outer_tid, (uint64_t)task->outer_tid) == task)
        map_remove(&session->tasks_by_outer_tid, (uint64_t)task->outer_tid);
    task->outer_tid = outer_tid;
    if (outer_tid)
        map_put(&session->tasks_by_outer_tid, (uint64_t)outer_tid, task);
}

/* A wake-up is recorded in the waker's name, whoever that is. */
void state_take_tracepoint(struct session *session, const struct record *record)
{
    const struct scheduler_format *format = &session->sources.scheduler;
    uint64_t type = field_of(record, (struct trace_field){.size = sizeof(uint16_t)});
    struct task *task = NULL;

    if (type == format->wakeup_type) {
        task = map_get(&session->tasks_by_outer_tid, field_of(record, format->woken));
        if (task && state_is_wait(task->state))
            state_change(session, task, STATE_RUNNABLE);
    } else if (type == format->switch_type && (task = task_of_record(session, record))) {
        state_know_outer_tid(session, task, (pid_t)field_of(record, format->sleeper));
        task->wait_kind =
            field_of(record, format->state) & UNINTERRUPTIBLE ? STATE_BLOCKED : STATE_ASLEEP;
    }
}

/* More of a sleeper's stack can be read than a tracepoint copies. */
static bool needs_stack(const struct task *task)
{
    return state_is_wait(task->state) && (!task->has_wait_stack || task->is_wait_stack_cut);
}

void state_take_wait_stack(struct session *session, struct task *task, const struct record *record)
{
    struct layout *layout = &task->process->layout;

    /* What was read of a sleeper holds only if it slept all the while. */
    if (record->type == RECORD_SLEEPER &&
        (!needs_stack(task) || task->since_ns > collect_time(session, record->since_ns)))
        return;
    unwinder_take(&session->unwinder, layout, record);
    task->has_wait_stack = true;
    task->is_wait_stack_cut = !session->unwinder.is_whole && record->type != RECORD_SLEEPER;
    task->wait_stack = session->unwinder.frames.count &&
                               unwinder_whereabouts(&session->unwinder, layout) == INSIDE_REGION
                           ? unwinder_stack(&session->unwinder, false)
                           : PROFILE_NONE;
}

void states_lose(struct session *session, uint64_t since_ns)
{
    map_each (entry, &session->tasks) {
        struct task *task = entry->value;
        enum thread_state state = task->state;

        end_state(session, task, MIN(since_ns, session->now_ns));
        task->state = STATE_UNKNOWN;
        end_state(session, task, session->now_ns);
        task->state = state;
    }
}
