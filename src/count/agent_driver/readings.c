#include "readings.h"

#include "reading_mode.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

enum {
    STOP_NOISE_NS = 500, /* the caches and predictors that a stop leaves cold */
    CLOCKS_DISAGREE_NS = 2000,
    UNMEASURED_STOP_NS = 5000,
    TIME_SLICE_NS = 3000000, /* that a thread may have to wait for, on a crowded machine */
    LONG_INTERVAL_NS = 500000,
    LONGEST_ROUND_TRIP_NS =
        50000, /* longer ones waited for a CPU, which says nothing of later stops */
};

/* Only while the thread is stopped. */
static void publish(struct driver_thread *state)
{
    struct agent_thread_state *shared = state->shared;

    for (unsigned column = 0; column < state->reader.columns; column++)
        shared->reader.adjustments[column] = state->reader.adjustments[column];
    for (unsigned i = 0; i < state->reader.source_count && !shared->reader.source_count; i++) {
        shared->reader.sources[i] = state->reader.sources[i];
        shared->reader.sources[i].page = (const void *)state->mappings.items[i].start;
    }
    shared->reader.source_count = state->reader.source_count;
    shared->reader.ring_count = state->reader.ring_count;
    /* The signature must not come back to what it was when rings are taken out of it. */
    shared->reader.changes = state->reader.changes += (uint64_t)1 << 32 | 1;
    shared->updates.tracer_reads = state->tracer_reads;
    shared->updates.has_no_clock = state->has_no_clock;
    shared->updates.is_simple = !state->tracer_reads && !state->reader.counts_blocks &&
                                state->reader.source_count == state->reader.ring_count;
}

void readings_start(struct thread *thread)
{
    const struct run *run = program_of(thread)->run;
    struct driver_thread *state = driver_thread_of(thread);
    struct agent_thread_state *shared = state->shared;

    state->reader.columns = shared->reader.columns = run->rules.columns;
    state->reader.kinds[0] = READER_CLOCK;
    array_each (event, &run->counters->events) {
        if (event->exact)
            state->reader.kinds[event->column] =
                event->exact == EXACT_BRANCHES ? READER_BRANCHES : READER_INSTRUCTIONS;
        if (!event->unavailable && event->is_switches)
            state->reader.kinds[event->column] = READER_SWITCH_COUNT;
        if (!event->unavailable && event->is_time) {
            state->reader.kinds[event->column] = READER_CLOCK;
            shared->settings.clock_columns[shared->settings.clock_count++] = (uint8_t)event->column;
        }
    }
    memcpy(shared->reader.kinds, state->reader.kinds, sizeof shared->reader.kinds);
    state->reader.counts_blocks = shared->reader.counts_blocks =
        run->engines.wanted->runs_translations;
    state->cannot_map = !driver_run_of(program_of(thread))->can_map;
    state->tracer_reads = driver_run_of(program_of(thread))->has_events;
    if (thread->inheritor) { /* it is in an interval from its first instruction */
        state->wants_intervals = shared->own.in_interval = true;
        shared->own.interval_began = agent_clock_now(&driver_run_of(program_of(thread))->clock);
        readings_begin_interval(thread);
    }
    publish(state);
}

/* The agent times the interval itself. A clock needs only the part spent off the CPU. */
static bool add_read_interval(struct thread *thread, uint64_t seen_ns, struct error *err)
{
    const struct run *run = program_of(thread)->run;
    struct driver_thread *state = driver_thread_of(thread);
    struct counter_reader *reader = &state->reader;
    uint64_t gains[LEDGER_MOST_COLUMNS];

    if (!interval_end(thread, seen_ns, gains, err))
        return false;
    reading_mode_note_events(thread, gains);
    if (!state->has_no_clock) {
        gains[reader->columns - 1] = run->overhead.is_kept ? 0 : STOP_NOISE_NS;
        if (!agent_is_in_interval(state))
            gains[run_stall_column(run)] = 0;
    }
    state->read_interval.parts +=
        1 + (thread->holds.excused_ns > 0); /* so that our reading is preferred */
    for (unsigned column = 0; column < reader->columns; column++) {
        state->read_interval.gains[column] += gains[column];
        if (reader->kinds[column] != READER_CLOCK || state->has_no_clock)
            reader->adjustments[column] += gains[column];
        else if (!state->is_ending_interval && gains[0] > gains[column] + CLOCKS_DISAGREE_NS)
            reader->adjustments[column] -= gains[0] - gains[column];
    }
    return true;
}

void readings_begin_interval(struct thread *thread)
{
    struct driver_thread *state = driver_thread_of(thread);

    memset(&state->read_interval, 0, sizeof state->read_interval);
    state->read_interval.is_open = state->tracer_reads;
}

/* On a busy machine we and the thread wait for a CPU around each stop. The agent's clock has those
 * waits where a stop was inside its interval, and our parts have one that came just outside it. So
 * each is a ceiling for the other. */
static void fit_clocks_to_parts(struct driver_thread *state, uint64_t wall_ns, bool has_stop)
{
    struct counter_reader *reader = &state->reader;
    const uint64_t *marked = state->shared->reader.marked, *parts = state->read_interval.gains;
    uint64_t elapsed = has_stop ? MIN(wall_ns, parts[0]) : wall_ns;

    if (!state->read_interval.is_open || state->has_no_clock)
        return;
    state->read_interval.is_open = false;
    for (unsigned column = 0; column < reader->columns; column++) {
        bool was_off_cpu = parts[0] > parts[column] + CLOCKS_DISAGREE_NS;
        if (reader->kinds[column] == READER_CLOCK)
            reader->adjustments[column] =
                marked[column] + (was_off_cpu ? MIN(elapsed, parts[column]) : elapsed) - wall_ns;
    }
}

void readings_end_interval(struct thread *thread, uint64_t wall_ns)
{
    struct driver_thread *state = driver_thread_of(thread);

    state->is_ending_interval = true;
    fit_clocks_to_parts(state, wall_ns, state->read_interval.parts > 1);
}

static void take_out_stop(struct thread *thread)
{
    const struct run *run = program_of(thread)->run;
    struct counter_reader *reader = &driver_thread_of(thread)->reader;

    for (unsigned column = 1; column < run->counters->column_count; column++)

        reader->adjustments[column] -= interval_stop_cost(thread, column);
}

bool readings_stopped(struct thread *thread, uint64_t seen_ns, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);

    if (state->stopped_ns)
        return true;
    state->stopped_ns = seen_ns;
    /* A signal can stop it again before the agent has taken the reading that it asked for. */
    state->is_ending_interval =
        state->tracer_reads && !state->read_interval.is_open && !agent_is_in_interval(state);
    state->left_cpu_ns = reader_next_switch(&state->reader).time_ns;
    if (agent_is_in_interval(state))
        state->reader.adjustments[0] -=
            reader_take_delay(&state->reader, &state->shared->exchange.back_at);
    if (state->tracer_reads)
        return thread->counters.state != COUNTERS_IN_INTERVAL ||
               add_read_interval(thread, seen_ns, err);
    take_out_stop(thread);
    reader_read_sources(&state->reader, NULL, state->at_stop);
    return !state->should_take_over || reading_mode_take_over(thread, err);
}

/* What the thread has done in this stop, it has done for us. */
static void take_out_inferior_calls(struct thread *thread)
{
    struct driver_thread *state = driver_thread_of(thread);
    struct counter_reader *reader = &state->reader;
    uint64_t now[LEDGER_MOST_COLUMNS];

    reader_read_sources(reader, NULL, now);
    for (unsigned column = 1; column < reader->columns; column++)
        if (reader->kinds[column] != READER_CLOCK)
            reader->adjustments[column] -= now[column] - state->at_stop[column];
}

/* Whether more threads have lately been ready to run than there are CPUs. The fourth field is
 * "runnable/all". */
static bool is_crowded(struct driver_run *run)
{
    uint64_t now_ns = clock_now_ns();

    if (now_ns - run->looked_at_load_ns < MILLISECONDS(10))
        return run->is_crowded;

    char *load = file_read_text("/proc/loadavg");
    const char *field = load ? memrchr(load, ' ', strcspn(load, "/")) : NULL;
    run->is_crowded = field && strtol(field, NULL, 10) > get_nprocs();
    run->looked_at_load_ns = now_ns;
    free(load);
    return run->is_crowded;
}

/* With mapped counters, a clock leaves out the time off the CPU by itself. We cannot know how long
 * we took to see the stop, or the thread will take to get a CPU again; its switch records will show
 * both. */
static void take_out_wall_time(struct thread *thread)
{
    const struct run *run = program_of(thread)->run;
    struct driver_thread *state = driver_thread_of(thread);
    struct counter_reader *reader = &state->reader;
    unsigned last = reader->columns - 1;
    bool has_records = state->left_cpu_ns && agent_is_in_interval(state);
    uint64_t held_ns = clock_now_ns() - state->stopped_ns;
    uint64_t round_trip_ns =
        MIN(overhead_round_trip_ns(&run->overhead), (uint64_t)LONGEST_ROUND_TRIP_NS);
    uint64_t stop_ns = held_ns + (has_records ? run->overhead.usual[0] : round_trip_ns);

    if (state->is_ending_interval || state->has_no_clock || run->overhead.is_kept)
        return;
    for (unsigned column = 0; column < last; column++)
        if (reader->kinds[column] == READER_CLOCK && (column == 0 || state->tracer_reads))
            reader->adjustments[column] -= stop_ns;
    reader->adjustments[last] += MAX(round_trip_ns, UNMEASURED_STOP_NS);
    if (!has_records && !state->tracer_reads && agent_is_in_interval(state) &&
        is_crowded(driver_run_of(program_of(thread))))
        reader->adjustments[run_stall_column(run)] += TIME_SLICE_NS;
    if (has_records)
        state->shared->exchange.back_at =
            (struct reader_switch){reader_next_switch(reader).number, state->left_cpu_ns + held_ns};
}

static void settle(struct thread *thread)
{
    struct driver_thread *state = driver_thread_of(thread);

    if (!state->stopped_ns)
        return;
    if (!state->tracer_reads)
        take_out_inferior_calls(thread);
    take_out_wall_time(thread);
    state->is_at_frequent_breakpoint = false;
    state->stopped_ns = 0;
}

/* With time alone there are no intervals that we read, from which the cost of a stop would be
 * known. And that cost drifts, which matters where a breakpoint is hit often. */
static bool learn_cost(struct thread *thread, struct error *err)
{
    struct run *run = program_of(thread)->run;
    bool is_due = driver_thread_of(thread)->is_at_frequent_breakpoint
                      ? overhead_is_sample_due(&run->overhead)
                      : !overhead_is_known(&run->overhead);

    if (!thread->stop.at_breakpoint || driver_thread_of(thread)->reader.counts_blocks || !is_due ||
        !program_of(thread)->engine->innermost(thread))
        return true;

    bool ok = interval_begin(thread, err);
    interval_close(thread);
    return ok;
}

bool readings_resuming(struct thread *thread, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);

    if (!(state->tracer_reads ? !state->wants_intervals || interval_begin(thread, err)
                              : learn_cost(thread, err)))
        return false;
    settle(thread);
    publish(state);
    state->shared->updates.has_run_handler = program_of(thread)->has_run_handler;
    return true;
}

bool readings_lose_clock(struct thread *thread, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);

    say_note("a thread may not read the " ARCH_TICK_COUNTER ", so it stops at each probe");
    take_out_wall_time(thread);
    state->has_no_clock = state->cannot_map = state->wants_intervals = true;
    return state->tracer_reads || reading_mode_take_over(thread, err);
}

/* A thread that reads for itself learns of its time off the CPU only when it is back, which it will
 * not be. So its interval ends where it left, and not now. Returns that moment, or 0 if it is not
 * known. */
static uint64_t end_at_last_switch(struct thread *thread)
{
    struct driver_thread *state = driver_thread_of(thread);
    uint64_t left_ns = reader_next_switch(&state->reader).time_ns, lead_ns = 0;

    if (!state->stopped_ns || !state->left_cpu_ns || !left_ns ||
        !mapped_counters_clock_lead(&lead_ns))
        return 0;
    state->reader.adjustments[0] -= left_ns - state->left_cpu_ns + interval_stop_cost(thread, 0);
    state->reader.adjustments[state->reader.columns - 1] += UNMEASURED_STOP_NS;
    return left_ns - lead_ns;
}

/* The length of the agent's interval, until `until_ns` or else now. Its clock drifts from the
 * kernel's in a long run. */
static uint64_t interval_length(const struct thread *thread, uint64_t until_ns)
{
    const struct driver_thread *state = driver_thread_of(thread);
    uint64_t began = state->shared->own.interval_began,
             since_ns = until_ns ? clock_now_ns() - until_ns : 0;
    uint64_t now = agent_clock_now(&driver_run_of(program_of(thread))->clock) - since_ns;

    return state->has_no_clock || began > now ? 0 : now - began;
}

static void read_as_agent(struct counter_reader *reader, const struct agent_thread_state *shared,
                          uint64_t wall_ns, uint64_t *gains)
{
    memcpy(reader->blocks, shared->reader.blocks, sizeof reader->blocks);
    memcpy(reader->marked, shared->reader.marked, sizeof reader->marked);
    for (unsigned i = 0; i < reader->source_count; i++) {
        reader->sources[i].enabled = shared->reader.sources[i].enabled;
        reader->sources[i].running = shared->reader.sources[i].running;
    }
    reader_gains(reader, NULL, wall_ns, gains);
}

void readings_last_interval(struct thread *thread, uint64_t *gains)
{
    struct driver_thread *state = driver_thread_of(thread);
    uint64_t left_ns = end_at_last_switch(thread);

    state->is_ending_interval = left_ns;
    settle(thread);

    uint64_t wall_ns = interval_length(thread, left_ns);
    fit_clocks_to_parts(state, wall_ns, true);
    read_as_agent(&state->reader, state->shared, wall_ns, gains);
}

void readings_peek(const struct thread *thread, uint64_t *gains)
{
    const struct driver_thread *state = driver_thread_of(thread);
    struct counter_reader reader = state->reader;
    uint64_t part[LEDGER_MOST_COLUMNS], left_ns = reader_next_switch(&reader).time_ns, lead_ns = 0;
    uint64_t until_ns =
        left_ns && mapped_counters_clock_lead(&lead_ns) ? left_ns - lead_ns : state->stopped_ns;

    interval_peek(thread, part);
    for (unsigned column = 1; column < reader.columns; column++)
        reader.adjustments[column] +=
            part[column] - (reader.kinds[column] == READER_CLOCK ? part[0] : 0);
    read_as_agent(&reader, state->shared, interval_length(thread, until_ns), gains);
    for (unsigned column = 1; state->read_interval.is_open && column < reader.columns; column++)
        if (reader.kinds[column] == READER_CLOCK)
            gains[column] = state->read_interval.gains[column] + part[column];
}

/* The intervals that we read take their delay when they end. With no switch records, an interval
 * that has gone on for long is taken to be waiting. */
void driver_delay(struct thread *thread, uint64_t others_ns, uint64_t all_ns)
{
    const struct program *program = program_of(thread);
    struct driver_thread *state = driver_thread_of(thread);
    struct counter_reader *reader = &state->reader;
    unsigned column = program->run->rules.delay_column;

    if (stacks_of(program) && thread == program->threads.items[0])
        __atomic_add_fetch(&stacks_of(program)->delay_ns, all_ns, __ATOMIC_RELAXED);
    if (state->tracer_reads)
        return;

    uint64_t excused_ns = thread->holds.excused_ns;
    thread->holds.excused_ns = 0;
    if (!others_ns || state->stopped_ns || !agent_is_in_interval(state))
        return;

    uint64_t length_ns = interval_length(thread, 0);
    bool has_records = reader->source_count && reader->sources[0].kind == READER_SWITCHES;
    if (has_records ? !reader_next_switch(reader).number : length_ns < LONG_INTERVAL_NS)
        return;
    state->shared->reader.adjustments[column] = reader->adjustments[column] +=
        MIN(others_ns, length_ns);
    state->shared->reader.adjustments[0] = reader->adjustments[0] -= MIN(excused_ns, length_ns);
    state->shared->reader.changes = reader->changes += (uint64_t)1 << 32;
}

void driver_uncount(struct thread *thread, const struct pc_map_entry *pc_entry)
{
    struct counter_reader *reader = &driver_thread_of(thread)->reader;

    for (unsigned column = 1; column < reader->columns; column++) {
        if (reader->kinds[column] == READER_INSTRUCTIONS)
            reader->adjustments[column] -= (uint64_t)(int64_t)pc_entry->instructions_ahead;
        else if (reader->kinds[column] == READER_BRANCHES)
            reader->adjustments[column] -= (uint64_t)(int64_t)pc_entry->branches_ahead;
    }
}
