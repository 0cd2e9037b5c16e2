/* Keeping our stops out of a thread's readings, by the adjustments of its meter. */
#include "private.h"

#include <string.h>
#include <sys/param.h>

enum {
    COLD_INTERVAL_NOISE_NS = 500, /* the caches and predictors that a stop leaves cold */
    CLOCKS_DISAGREE_NS = 2000,
    UNMEASURED_STOP_NS = 5000,
    TIME_SLICE_NS = 3000000, /* that a thread may have to wait for, on a crowded machine */
    LONG_INTERVAL_NS = 500000,
    LONGEST_TRIP_NS = 50000, /* longer ones waited for a CPU, which says nothing of later stops */
};

/* Only while the thread is stopped. */
static void publish(struct driver_thread *state)
{
    struct agent_thread_state *block = state->block;

    for (unsigned column = 0; column < state->meter.columns; column++)
        block->meter.adjustments[column] = state->meter.adjustments[column];
    for (unsigned i = 0; i < state->meter.source_count && !block->meter.source_count; i++) {
        block->meter.sources[i] = state->meter.sources[i];
        block->meter.sources[i].page = (const void *)state->mapped_counter_addresses[i];
    }
    block->meter.source_count = state->meter.source_count;
    block->meter.ring_count = state->meter.ring_count;
    /* The signature must not come back to what it was when rings are taken out of it. */
    block->meter.changes = state->meter.changes += (uint64_t)1 << 32 | 1;
    block->is_cold = state->is_cold;
    block->has_no_clock = state->has_no_clock;
    block->is_simple = !state->is_cold && !state->meter.counts_blocks &&
                       state->meter.source_count == state->meter.ring_count;
}

void readings_start(struct thread *thread)
{
    const struct run *run = program_of(thread)->run;
    struct driver_thread *state = driver_thread_of(thread);
    struct agent_thread_state *block = state->block;

    state->meter.columns = block->meter.columns = run->rules.columns;
    state->meter.kinds[0] = METER_CLOCK;
    array_each (event, &run->counters->events) {
        if (event->exact)
            state->meter.kinds[event->column] =
                event->exact == EXACT_BRANCHES ? METER_BRANCHES : METER_INSTRUCTIONS;
        if (!event->unavailable && event->is_switches)
            state->meter.kinds[event->column] = METER_SWITCH_COUNT;
        if (!event->unavailable && event->is_time) {
            state->meter.kinds[event->column] = METER_CLOCK;
            block->clock_columns[block->clock_count++] = (uint8_t)event->column;
        }
    }
    memcpy(block->meter.kinds, state->meter.kinds, sizeof block->meter.kinds);
    state->meter.counts_blocks = block->meter.counts_blocks =
        driver_run_of(program_of(thread))->options->runs_translations;
    state->must_stay_cold = !driver_run_of(program_of(thread))->can_map;
    state->is_cold = driver_run_of(program_of(thread))->has_events;
    if (thread->inheritor) { /* it is in an interval from its first instruction */
        state->wants_intervals = block->in_interval = true;
        block->interval_began = agent_clock_now(&driver_run_of(program_of(thread))->clock);
        readings_begin_interval(thread);
    }
    publish(state);
}

/* The agent times the interval itself. A clock needs only the part of it that was spent off the
 * CPU. */
static bool add_cold_interval(struct thread *thread, uint64_t seen_ns, struct error *err)
{
    const struct run *run = program_of(thread)->run;
    struct driver_thread *state = driver_thread_of(thread);
    struct meter *meter = &state->meter;
    uint64_t gains[LEDGER_MOST_COLUMNS];

    if (!interval_end(thread, seen_ns, gains, err))
        return false;
    heat_note_cold_interval(thread, gains);
    if (!state->has_no_clock) {
        gains[meter->columns - 1] = run->overhead.is_kept ? 0 : COLD_INTERVAL_NOISE_NS;
        if (!agent_is_in_interval(state))
            gains[run_stall_column(run)] = 0;
    }
    state->cold_interval.parts +=
        1 + (thread->holds.excused_ns > 0); /* so that our reading is preferred */
    for (unsigned column = 0; column < meter->columns; column++) {
        state->cold_interval.gains[column] += gains[column];
        if (meter->kinds[column] != METER_CLOCK || state->has_no_clock)
            meter->adjustments[column] += gains[column];
        else if (!state->is_ending_interval && gains[0] > gains[column] + CLOCKS_DISAGREE_NS)
            meter->adjustments[column] -= gains[0] - gains[column];
    }
    return true;
}

void readings_begin_interval(struct thread *thread)
{
    struct driver_thread *state = driver_thread_of(thread);

    memset(&state->cold_interval, 0, sizeof state->cold_interval);
    state->cold_interval.is_open = state->is_cold;
}

/* On a busy machine we and the thread wait for a CPU around each stop. The agent's clock has those
 * waits where a stop was inside its interval, and our parts have one that came just outside it. So
 * each is a ceiling for the other. */
static void fit_clocks_to_parts(struct driver_thread *state, uint64_t wall_ns, bool has_stop)
{
    struct meter *meter = &state->meter;
    const uint64_t *marked = state->block->meter.marked, *parts = state->cold_interval.gains;
    uint64_t elapsed = has_stop ? MIN(wall_ns, parts[0]) : wall_ns;

    if (!state->cold_interval.is_open || state->has_no_clock)
        return;
    state->cold_interval.is_open = false;
    for (unsigned column = 0; column < meter->columns; column++) {
        bool was_off_cpu = parts[0] > parts[column] + CLOCKS_DISAGREE_NS;
        if (meter->kinds[column] == METER_CLOCK)
            meter->adjustments[column] =
                marked[column] + (was_off_cpu ? MIN(elapsed, parts[column]) : elapsed) - wall_ns;
    }
}

void readings_end_interval(struct thread *thread, uint64_t wall_ns)
{
    struct driver_thread *state = driver_thread_of(thread);

    state->is_ending_interval = true;
    fit_clocks_to_parts(state, wall_ns, state->cold_interval.parts > 1);
}

static void take_out_stop(struct thread *thread, uint64_t stops)
{
    const struct run *run = program_of(thread)->run;
    struct meter *meter = &driver_thread_of(thread)->meter;

    for (unsigned column = 1; column < run->counters->column_count; column++)
        if (!run->overhead.is_group_time[column])
            meter->adjustments[column] -= stops * interval_stop_cost(thread, column);
}

bool readings_stopped(struct thread *thread, uint64_t seen_ns, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);

    if (state->stopped_ns)
        return true;
    state->stopped_ns = seen_ns;
    /* A signal can stop it again before the agent has taken the reading that it asked for. */
    state->is_ending_interval =
        state->is_cold && !state->cold_interval.is_open && !agent_is_in_interval(state);
    state->left_cpu_ns = meter_next_switch(&state->meter).time_ns;
    if (agent_is_in_interval(state))
        state->meter.adjustments[0] -= meter_take_delay(&state->meter, &state->block->back_at);
    if (state->is_cold)
        return thread->counters.state != COUNTERS_IN_INTERVAL ||
               add_cold_interval(thread, seen_ns, err);
    take_out_stop(thread, 1);
    meter_read_sources(&state->meter, NULL, state->at_stop);
    return !state->should_cool || heat_make_cold(thread, err);
}

/* What the thread has done in this stop, it has done for us. */
static void take_out_inferior_calls(struct thread *thread)
{
    struct driver_thread *state = driver_thread_of(thread);
    struct meter *meter = &state->meter;
    uint64_t now[LEDGER_MOST_COLUMNS];

    meter_read_sources(meter, NULL, now);
    for (unsigned column = 1; column < meter->columns; column++)
        if (meter->kinds[column] != METER_CLOCK)
            meter->adjustments[column] -= now[column] - state->at_stop[column];
}

/* With mapped counters, a clock leaves out the time off the CPU by itself. We cannot know how long
 * we took to see the stop, or the thread will take to get a CPU again; its switch records will show
 * both. */
static void take_out_wall_time(struct thread *thread)
{
    const struct run *run = program_of(thread)->run;
    struct driver_thread *state = driver_thread_of(thread);
    struct meter *meter = &state->meter;
    unsigned last = meter->columns - 1;
    bool has_records = state->left_cpu_ns && agent_is_in_interval(state);
    uint64_t held_ns = clock_now_ns() - state->stopped_ns;
    uint64_t trip_ns = MIN(overhead_round_trip_ns(&run->overhead), (uint64_t)LONGEST_TRIP_NS);
    uint64_t stop_ns = held_ns + (has_records ? run->overhead.usual[0] : trip_ns);

    if (state->is_ending_interval || state->has_no_clock || run->overhead.is_kept)
        return;
    for (unsigned column = 0; column < last; column++)
        if (meter->kinds[column] == METER_CLOCK && (column == 0 || state->is_cold))
            meter->adjustments[column] -= stop_ns;
    meter->adjustments[last] += MAX(trip_ns, UNMEASURED_STOP_NS);
    if (!has_records && !state->is_cold && agent_is_in_interval(state) &&
        host_is_crowded(driver_run_of(program_of(thread))))
        meter->adjustments[run_stall_column(run)] += TIME_SLICE_NS;
    if (has_records)
        state->block->back_at =
            (struct meter_switch){meter_next_switch(meter).number, state->left_cpu_ns + held_ns};
}

static void settle(struct thread *thread)
{
    struct driver_thread *state = driver_thread_of(thread);

    if (!state->stopped_ns)
        return;
    if (!state->is_cold)
        take_out_inferior_calls(thread);
    take_out_wall_time(thread);
    state->is_at_hot_breakpoint = false;
    state->stopped_ns = 0;
}

/* With time alone there are no cold intervals, from which the cost of a stop would be known. And
 * that cost drifts, which matters where a breakpoint is hit often. */
static bool learn_cost(struct thread *thread, struct error *err)
{
    struct run *run = program_of(thread)->run;
    bool is_due = driver_thread_of(thread)->is_at_hot_breakpoint
                      ? overhead_is_sample_due(&run->overhead)
                      : !overhead_is_known(&run->overhead);

    if (!thread->stop.at_breakpoint || driver_thread_of(thread)->meter.counts_blocks || !is_due ||
        !driver_innermost(thread))
        return true;

    bool ok = interval_begin(thread, err);
    interval_close(thread);
    return ok;
}

bool readings_resuming(struct thread *thread, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);

    if (!(state->is_cold ? !state->wants_intervals || interval_begin(thread, err)
                         : learn_cost(thread, err)))
        return false;
    settle(thread);
    publish(state);
    state->block->has_run_handler = program_of(thread)->has_run_handler;
    return true;
}

bool readings_lose_clock(struct thread *thread, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);

    say_note("a thread may not read the time stamp counter, so it stops at each probe");
    take_out_wall_time(thread);
    state->has_no_clock = state->must_stay_cold = state->wants_intervals = true;
    return state->is_cold || heat_make_cold(thread, err);
}

/* A hot thread's clocks learn of its time off the CPU only when it is back, which it will not be.
 * So its interval ends where it left, and not now. Returns that moment, or 0 if it is not known. */
static uint64_t end_at_last_switch(struct thread *thread)
{
    struct driver_thread *state = driver_thread_of(thread);
    uint64_t left_ns = meter_next_switch(&state->meter).time_ns, lead_ns = 0;

    if (!state->stopped_ns || !state->left_cpu_ns || !left_ns ||
        !mapped_counters_clock_lead(&lead_ns))
        return 0;
    state->meter.adjustments[0] -= left_ns - state->left_cpu_ns + interval_stop_cost(thread, 0);
    state->meter.adjustments[state->meter.columns - 1] += UNMEASURED_STOP_NS;
    return left_ns - lead_ns;
}

/* The length of the agent's interval, until `until_ns` or else now. Its clock drifts from the
 * kernel's in a long run. */
static uint64_t interval_length(const struct thread *thread, uint64_t until_ns)
{
    const struct driver_thread *state = driver_thread_of(thread);
    uint64_t began = state->block->interval_began,
             since_ns = until_ns ? clock_now_ns() - until_ns : 0;
    uint64_t now = agent_clock_now(&driver_run_of(program_of(thread))->clock) - since_ns;

    return state->has_no_clock || began > now ? 0 : now - began;
}

static void read_as_agent(struct meter *meter, const struct agent_thread_state *block,
                          uint64_t wall_ns, uint64_t *gains)
{
    memcpy(meter->blocks, block->meter.blocks, sizeof meter->blocks);
    memcpy(meter->marked, block->meter.marked, sizeof meter->marked);
    for (unsigned i = 0; i < meter->source_count; i++) {
        meter->sources[i].enabled = block->meter.sources[i].enabled;
        meter->sources[i].running = block->meter.sources[i].running;
    }
    meter_gains(meter, NULL, wall_ns, gains);
}

void readings_last_interval(struct thread *thread, uint64_t *gains)
{
    struct driver_thread *state = driver_thread_of(thread);
    uint64_t left_ns = end_at_last_switch(thread);

    state->is_ending_interval = left_ns;
    settle(thread);

    uint64_t wall_ns = interval_length(thread, left_ns);
    fit_clocks_to_parts(state, wall_ns, true);
    read_as_agent(&state->meter, state->block, wall_ns, gains);
}

void readings_peek(const struct thread *thread, uint64_t *gains)
{
    const struct driver_thread *state = driver_thread_of(thread);
    struct meter meter = state->meter;
    uint64_t part[LEDGER_MOST_COLUMNS], left_ns = meter_next_switch(&meter).time_ns, lead_ns = 0;
    uint64_t until_ns =
        left_ns && mapped_counters_clock_lead(&lead_ns) ? left_ns - lead_ns : state->stopped_ns;

    interval_peek(thread, part);
    for (unsigned column = 1; column < meter.columns; column++)
        meter.adjustments[column] +=
            part[column] - (meter.kinds[column] == METER_CLOCK ? part[0] : 0);
    read_as_agent(&meter, state->block, interval_length(thread, until_ns), gains);
    for (unsigned column = 1; state->cold_interval.is_open && column < meter.columns; column++)
        if (meter.kinds[column] == METER_CLOCK)
            gains[column] = state->cold_interval.gains[column] + part[column];
}

/* A cold thread's intervals are ours, and take their delay when they end. With no switch records,
 * an interval that has gone on for long is taken to be waiting. */
void driver_delay(struct thread *thread, uint64_t others_ns, uint64_t all_ns)
{
    const struct program *program = program_of(thread);
    struct driver_thread *state = driver_thread_of(thread);
    struct meter *meter = &state->meter;
    unsigned column = program->run->rules.delay_column;

    if (stacks_of(program) && thread == program->threads.items[0])
        __atomic_add_fetch(&stacks_of(program)->delay_ns, all_ns, __ATOMIC_RELAXED);
    if (state->is_cold)
        return;

    uint64_t excused_ns = thread->holds.excused_ns;
    thread->holds.excused_ns = 0;
    if (!others_ns || state->stopped_ns || !agent_is_in_interval(state))
        return;

    uint64_t length_ns = interval_length(thread, 0);
    bool has_records = meter->source_count && meter->sources[0].kind == METER_SWITCHES;
    if (has_records ? !meter_next_switch(meter).number : length_ns < LONG_INTERVAL_NS)
        return;
    state->block->meter.adjustments[column] = meter->adjustments[column] +=
        MIN(others_ns, length_ns);
    state->block->meter.adjustments[0] = meter->adjustments[0] -= MIN(excused_ns, length_ns);
    state->block->meter.changes = meter->changes += (uint64_t)1 << 32;
}

void driver_uncount(struct thread *thread, const struct pc_map_entry *pc_entry)
{
    struct meter *meter = &driver_thread_of(thread)->meter;

    for (unsigned column = 1; column < meter->columns; column++) {
        if (meter->kinds[column] == METER_INSTRUCTIONS)
            meter->adjustments[column] -= (uint64_t)(int64_t)pc_entry->instructions_ahead;
        else if (meter->kinds[column] == METER_BRANCHES)
            meter->adjustments[column] -= (uint64_t)(int64_t)pc_entry->branches_ahead;
    }
}
