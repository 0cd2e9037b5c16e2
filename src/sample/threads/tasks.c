/* Threads and processes, from birth to death. */
#include "sample/session.h"

#include <stdlib.h>

static struct sampled_process *process_with(struct session *session, pid_t pid)
{
    struct sampled_process *process = map_get(&session->processes, (uint64_t)pid);

    if (!process) {
        process = must_alloc(1, sizeof *process);
        process->layout.pid = pid;
        map_put(&session->processes, (uint64_t)pid, process);
    }
    return process;
}

static struct task *add_task(struct session *session, struct sampled_process *process, pid_t tid,
                             const char *name)
{
    struct profile_thread thread = {process->layout.pid, tid, text_copy(name),
                                    .began_ns = session->now_ns};
    struct task task = {
        .index = (uint32_t)session->profile->threads.count,
        .first_thread = (uint32_t)session->profile->threads.count,
        .tid = tid,
        .process = process,
        .state = STATE_RUNNABLE,
        .since_ns = session->now_ns,
        .cpu = -1,
    };
    struct task *kept = must_copy(&task, 1, sizeof task);

    metric_counts_init(&thread.counts);
    array_push(&session->profile->threads, thread);
    process->task_count++;
    map_put(&session->tasks, (uint64_t)tid, kept);
    return kept;
}

struct task *task_add_first(struct session *session, pid_t pid, pid_t tid, const char *name)
{
    return add_task(session, process_with(session, pid), tid, name);
}

/* A thread that execs takes over its leader's id, once all the others have ended. */
static struct task *take_leaders_id(struct session *session, pid_t pid)
{
    struct task *task = NULL;

    map_each (entry, &session->tasks)
        if (((struct task *)entry->value)->process->layout.pid == pid)
            task = entry->value;
    if (task) {
        map_remove(&session->tasks, (uint64_t)task->tid);
        task->tid = pid;
        map_put(&session->tasks, (uint64_t)pid, task);
    }
    return task;
}

/* Whether a record of an unknown thread shows that its birth was lost. The kernel tells of a loss
 * only once there is room again, so a thread may come and go on another CPU before we hear of it.
 */
static bool is_of_unannounced(const struct session *session, const struct record *record)
{
    if (record->tid <= 0)
        return false;
    if (record->channel == CHANNEL_TICKS && session->profile->lost_records)
        return true;
    /* A thread that execs has its leader's id before the exec is recorded. */
    return (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_EXIT) &&
           record->tid != record->pid &&
           map_get_index(&session->ended_threads, (uint64_t)record->tid) == PROFILE_NONE;
}

static struct task *add_unannounced(struct session *session, const struct record *record)
{
    char *name = proc_thread_name(record->tid);
    struct sampled_process *process = process_with(session, record->pid);
    struct task *task = add_task(session, process, record->tid, *name ? name : PROFILE_UNKNOWN);
    struct error ignored; /* then its samples are unknown */

    free(name);
    task->state = STATE_UNKNOWN;
    task->first_thread = sources_first_thread(&session->sources, record);
    if (!process->layout.areas.count)
        layout_read(&session->code, &process->layout, record->tid, &ignored);
    if (process->task_count == 1)
        poller_watch(session->poller, record->pid, 0);
    return task;
}

struct task *task_of_record(struct session *session, const struct record *record)
{
    struct task *task = map_get(&session->tasks, (uint64_t)record->tid);
    uint32_t first_thread = sources_first_thread(&session->sources, record);

    if (!task && record_is_exec(record))
        task = take_leaders_id(session, record->pid);
    if (!task && is_of_unannounced(session, record))
        task = add_unannounced(session, record);
    /* A thread that was born while we attached may have two sets of events. */
    return task && first_thread != PROFILE_NONE && first_thread != task->first_thread ? NULL : task;
}

void task_take_fork(struct session *session, const struct task *parent, const struct record *record)
{
    const struct task_record *birth = (const void *)record->bytes;
    struct task *namesake = map_get(&session->tasks, birth->tid);

    if (namesake && session->profile->threads.items[namesake->index].began_ns >= session->now_ns)
        return; /* we attached to it just after its birth */
    if (namesake == parent)
        return;
    if (namesake)
        task_end(session, namesake); /* its death was lost */

    struct sampled_process *process = process_with(session, (pid_t)birth->pid);
    if (!process->task_count)
        layout_fork(&parent->process->layout, &process->layout);

    struct task *child = add_task(session, process, (pid_t)birth->tid,
                                  session->profile->threads.items[parent->index].name);
    child->first_thread = parent->first_thread;
    session->births++;
    if (session->inherited)
        inherited_add_child(session->inherited, parent->index, child->index);
}

void task_take_name(struct session *session, struct task *task, const struct record *record)
{
    const struct name_record *naming = (const void *)record->bytes;
    const struct task *named = map_get(&session->tasks, naming->tid);

    if (named) {
        struct profile_thread *thread = &session->profile->threads.items[named->index];
        free(thread->name);
        thread->name = text_copy(naming->name);
    }
    if (!record_is_exec(record))
        return;
    layout_clear(&session->code, &task->process->layout);
    if (!session->has_started) {
        session->has_started = true;
        task->state = STATE_ON_CPU;
        task->since_ns = session->profile->threads.items[task->index].began_ns = session->now_ns;
    }
}

void task_end(struct session *session, struct task *task)
{
    struct profile_thread *thread = &session->profile->threads.items[task->index];
    struct sampled_process *process = task->process;

    state_change(session, task, STATE_UNKNOWN);
    thread->ended_ns = task->since_ns;
    /* totals_fill_in decides which of these stand. */
    metric_counts_set(&thread->counts, INPUT_CONTEXT_SWITCHES, task->switches);
    metric_counts_set(&thread->counts, INPUT_MIGRATIONS, task->migrations);
    metric_counts_set(&thread->counts, INPUT_PAGE_FAULTS, task->faults);
    metric_counts_set(&thread->counts, INPUT_MAJOR_FAULTS, task->major_faults);
    state_know_outer_tid(session, task, 0);
    map_remove(&session->tasks, (uint64_t)task->tid);
    map_put_index(&session->ended_threads, (uint64_t)task->tid, task->index);
    free(task);
    if (--process->task_count)
        return;
    layout_clear(&session->code, &process->layout);
    jit_free(held_take_jit(session->code.held, process->layout.pid));
    poller_forget(session->poller, process->layout.pid);
    map_remove(&session->processes, (uint64_t)process->layout.pid);
    free(process);
}

/* An exec that changes a thread's rights ends its events before anything is mapped. */
void task_take_exit(struct session *session, struct task *task)
{
    if (!task->process->layout.areas.count && !session->profile->lost_records) {
        tables_note(&session->tables, "%s and its children are not sampled: " NOT_TO_BE_WATCHED,
                    session->profile->threads.items[task->index].name);
        session->has_lost_command |= task->index == 0;
    }
    task_end(session, task);
}

void tasks_end_all(struct session *session)
{
    ARRAY(struct task *) left = {0};

    map_each (entry, &session->tasks)
        array_push(&left, entry->value);
    array_each (task, &left)
        task_end(session, *task);
    array_free(&left);
    map_free(&session->tasks);
    map_free(&session->tasks_by_outer_tid);
    map_free(&session->ended_threads);
    map_free(&session->processes);
}
