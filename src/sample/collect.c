/* Records from all CPUs, put in order of time and added to the profile. */
#include "session.h"

#include <stdlib.h>
#include <sys/param.h>

uint64_t collect_time(const struct session *session, uint64_t record_ns)
{
    return MIN(record_ns - MIN(record_ns, session->origin_ns), session->end_ns);
}

static void take_tick(struct session *session, struct task *task, const struct record *record)
{
    struct unwinder *unwinder = &session->unwinder;
    struct layout *layout = &task->process->layout;

    unwinder_take(unwinder, layout, record);

    enum whereabouts where = unwinder_whereabouts(unwinder, layout);
    session->undecided_samples += where == MAYBE_IN_REGION;
    if (where != INSIDE_REGION) {
        session->profile->samples_outside++;
        return;
    }
    session->truncated_samples +=
        unwinder->frames.count && !unwinder->is_whole && !unwinder->has_only_leaf;
    array_push(&session->profile->samples,
               (struct profile_sample){session->now_ns, task->index,
                                       unwinder_stack(unwinder, record_is_in_kernel(record))});
}

static void take_fault(struct session *session, struct task *task, const struct record *record)
{
    struct layout *layout = &task->process->layout;

    if (sources_is_major_fault(&session->sources, record)) {
        task->major_faults++;
        return;
    }
    task->faults++;
    unwinder_take(&session->unwinder, layout, record);
    span_table_add(
        &session->faults,
        (struct profile_span){session->now_ns, session->now_ns, 1, task->index,
                              unwinder_stack(&session->unwinder, false),
                              layout_mapping_at(&session->code, layout, record->address)});
}

static void take_access(struct session *session, struct task *task, const struct record *record)
{
    struct layout *layout = &task->process->layout;
    struct profile_access access = {.time_ns = session->now_ns, .thread = task->index};

    if (!counter_decode_access(record->data_source, record->weight, &access.access))
        return;
    unwinder_take(&session->unwinder, layout, record);
    if (unwinder_whereabouts(&session->unwinder, layout) != INSIDE_REGION)
        return;
    access.stack = unwinder_stack(&session->unwinder, record_is_in_kernel(record));
    access.mapping = (int64_t)record->address < 0
                         ? tables_mapping(&session->tables, PROFILE_KERNEL)
                         : layout_mapping_at(&session->code, layout, record->address);
    array_push(&session->profile->accesses, access);
}

static void take_loss(struct session *session, const struct record *record)
{
    if (record->channel == CHANNEL_TICKS) {
        session->profile->lost_samples += record->lost;
    } else if (record->channel == CHANNEL_FAULTS) {
        session->lost_faults += record->lost;
    } else if (record->channel == CHANNEL_ACCESSES) {
        session->lost_accesses += record->lost;
    } else if (record->channel == CHANNEL_TASKS) {
        session->profile->lost_records += record->lost;
        states_lose(session, collect_time(session, record->since_ns));
        if (session->inherited)
            inherited_lose_track(session->inherited);
    }
}

static void take_counts(struct session *session, const struct record *record)
{
    const struct task *task = map_get(&session->tasks, (uint64_t)record->tid);
    uint32_t thread =
        task ? task->index : map_get_index(&session->ended_threads, (uint64_t)record->tid);

    if (session->inherited && thread != PROFILE_NONE)
        inherited_take_record(session->inherited, thread, (const void *)record->bytes);
}

static void take_record_of_task(struct session *session, struct task *task,
                                const struct record *record)
{
    static void (*const samples[CHANNELS])(struct session *, struct task *,
                                           const struct record *) = {
        [CHANNEL_TICKS] = take_tick,
        [CHANNEL_FAULTS] = take_fault,
        [CHANNEL_WAITS] = state_take_wait_stack,
        [CHANNEL_ACCESSES] = take_access,
    };

    if (record->type == PERF_RECORD_SAMPLE || record->type == RECORD_SLEEPER)
        samples[record->channel](session, task, record);
    else if (record->type == PERF_RECORD_SWITCH)
        state_take_switch(session, task, record);
    else if (record->type == PERF_RECORD_MMAP2)
        layout_add_record(&session->code, &task->process->layout, record);
    else if (record->type == PERF_RECORD_COMM)
        task_take_name(session, task, record);
    else if (record->type == PERF_RECORD_FORK)
        task_take_fork(session, task, record);
    else if (record->type == PERF_RECORD_EXIT)
        task_take_exit(session, task);
}

static void take_record(struct session *session, const struct record *record)
{
    struct task *task = NULL;

    session->now_ns = MAX(session->now_ns, collect_time(session, record->time_ns));
    if (record->lost)
        take_loss(session, record);
    else if (record->type == PERF_RECORD_THROTTLE)
        session->was_throttled |= record->channel == CHANNEL_TICKS;
    else if (record->type == PERF_RECORD_READ)
        take_counts(session, record);
    else if (record->type == PERF_RECORD_SAMPLE && record->channel == CHANNEL_TASKS)
        state_take_tracepoint(session, record);
    else if ((task = task_of_record(session, record)))
        take_record_of_task(session, task, record);
}

static void queue_counts(void *context, const struct perf_event_header *header)
{
    struct session *session = context;
    struct record record;

    if (record_parse(header, (struct sample_layout){0}, &record))
        array_push(&session->pending, record);
}

struct turn {
    uint64_t time_ns, sequence;
    struct record *record;
};

static int compare_turns(const void *a, const void *b)
{
    const struct turn *left = a, *right = b;

    return left->time_ns != right->time_ns ? COMPARE(left->time_ns, right->time_ns)
                                           : COMPARE(left->sequence, right->sequence);
}

void collect_records(struct session *session, bool all)
{
    uint64_t complete_ns = rings_take(session->sources.rings, all, &session->pending);
    ARRAY(struct turn) due = {0};
    record_list later = {0};

    sleepers_take(session->sleepers, &session->pending);
    if (session->inherited)
        inherited_drain(session->inherited, queue_counts, session);
    array_each (record, &session->pending) {
        if (all || record->time_ns < complete_ns)
            array_push(&due, (struct turn){record->time_ns, record->sequence, record});
        else
            array_push(&later, *record);
    }
    array_sort(&due, compare_turns);
    array_each (turn, &due) {
        take_record(session, turn->record);
        record_free(turn->record);
    }
    array_free(&due);
    array_free(&session->pending);
    session->pending = later;
}

void collect_last_losses(struct session *session)
{
    const struct sources *sources = &session->sources;
    struct profile *profile = session->profile;
    uint64_t lost_records = sources_lost(sources, CHANNEL_TASKS);

    profile->lost_samples = MAX(profile->lost_samples, sources_lost(sources, CHANNEL_TICKS));
    session->lost_faults = MAX(session->lost_faults, sources_lost(sources, CHANNEL_FAULTS));
    session->lost_accesses = MAX(session->lost_accesses, sources_lost(sources, CHANNEL_ACCESSES));
    if (lost_records > profile->lost_records)
        take_loss(session, &(struct record){.channel = CHANNEL_TASKS,
                                            .lost = lost_records - profile->lost_records});
}
