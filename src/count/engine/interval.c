/* Intervals: what a thread's counters gain between two stops, less what the stop itself costs.
 *
 * The cost drifts with the machine's state, so it is measured all through the run, by sending the
 * thread straight to a breakpoint. No interval gains less than nothing. So the ledger's readings
 * never go back, and an outer region is never smaller than one inside it. */
#include "linux/space_access.h"
#include "private.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>

enum { FIRST_SAMPLES = 11, INTERVALS_BETWEEN_SAMPLES = 32 };

static void add_sample(struct stop_cost *cost, const uint64_t *gains, unsigned columns)
{
    size_t slot = cost->sample_count++ % COST_SAMPLES;
    size_t count = MIN(cost->sample_count, (uint64_t)COST_SAMPLES);

    for (unsigned column = 0; column < columns; column++) {
        uint64_t sorted[COST_SAMPLES] = {0};
        cost->samples[column][slot] = gains[column];
        for (size_t i = 0; i < count; i++) {
            size_t at = i;
            for (; at > 0 && sorted[at - 1] > cost->samples[column][i]; at--)
                sorted[at] = sorted[at - 1];
            sorted[at] = cost->samples[column][i];
        }
        cost->usual[column] = sorted[(count - 1) / 2];
    }
}

/* The next interval may not be held up, and would then lose time that it has really spent. So a
 * hold-up stays in the times and puts them in doubt, until a new sample shows that the spell is
 * over. */
static void set_hold_ups_aside(struct run *run, const uint64_t *newest)
{
    struct stop_cost *cost = &run->cost;

    cost->is_held_up = false;
    cost->hold_up_ns = 0;
    for (unsigned column = 0; column < run->counters->column_count; column++) {
        if (!run->is_clock[column] || cost->usual[column] <= COUNTER_LONGEST_STOP_NS)
            continue;
        uint64_t lately_ns = MIN(cost->usual[column], newest[column]);
        cost->usual[column] = MIN(lately_ns, (uint64_t)COUNTER_LONGEST_STOP_NS);
        cost->is_held_up = true;
        cost->hold_up_ns = MAX(cost->hold_up_ns, lately_ns - cost->usual[column]);
    }
}

/* Hold-ups at a few of the stops leave the median alone, but not a total. One may be chance. */
static void allow_for_stalls(struct run *run, const uint64_t *newest, uint64_t waited_ns)
{
    struct stop_cost *cost = &run->cost;
    uint64_t on_cpu_ns = newest[0] - MIN(waited_ns, newest[0]), sum_ns = 0;
    size_t count = MIN(cost->sample_count, (uint64_t)COST_SAMPLES), stalls = 0;

    for (unsigned column = 1; column < run->counters->column_count; column++)
        if (run->is_clock[column])
            on_cpu_ns = MAX(on_cpu_ns, newest[column]);
    cost->stalls_ns[(cost->sample_count - 1) % COST_SAMPLES] =
        on_cpu_ns > COUNTER_LONGEST_STOP_NS ? on_cpu_ns : 0;
    for (size_t i = 0; i < count; i++) {
        sum_ns += cost->stalls_ns[i];
        stalls += cost->stalls_ns[i] > 0;
    }
    if (stalls > 1 && !cost->is_held_up)
        cost->hold_up_ns = sum_ns / count;
}

static bool discard_interval(struct thread *thread, struct error *err)
{
    uint64_t gains[COUNTER_MOST_COLUMNS];

    thread->tracee.ran_inferior_call = false;
    return counters_end_interval(thread->counters, clock_now_ns(), gains, err);
}

struct empty_interval {
    struct counters *counters;
    uint64_t began_ns;
};

static void begin_empty_interval(void *context)
{
    struct empty_interval *interval = context;

    counters_begin_interval(interval->counters);
    interval->began_ns = clock_now_ns();
}

static bool run_empty_interval(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    unsigned columns = program->run->counters->column_count;
    uint64_t gains[COUNTER_MOST_COLUMNS + 1] = {0};
    struct empty_interval interval = {thread->counters, 0};
    struct tracee_trip trip = {
        .regs = thread->tracee.regs,
        .before = begin_empty_interval,
        .context = &interval,
    };

    trip.regs.rip = thread->empty_trip ? thread->empty_trip : space_empty_trip(program->space);
    if (!tracee_run_to_trap(&thread->tracee, &trip, err) ||
        !counters_end_interval(thread->counters, trip.seen_ns, gains, err))
        return false;
    thread->tracee.ran_inferior_call = false;
    gains[columns] = trip.seen_ns - interval.began_ns;
    if (trip.arrived) {
        add_sample(&program->run->cost, gains, columns + 1);
        set_hold_ups_aside(program->run, gains);
        allow_for_stalls(program->run, gains, counters_waited_ns(thread->counters));
    }
    return signals_repair_after_trip(thread, err);
}

static unsigned empty_intervals_due(struct run *run)
{
    struct stop_cost *cost = &run->cost;

    if (cost->sample_count < FIRST_SAMPLES)
        return FIRST_SAMPLES - (unsigned)cost->sample_count;
    if (++cost->intervals_since_sample < INTERVALS_BETWEEN_SAMPLES && !cost->is_held_up)
        return 0;
    cost->intervals_since_sample = 0;
    return 1;
}

/* Not inside a system call, nor with a signal of the program's to deliver. */
static bool can_make_inferior_call(const struct thread *thread)
{
    struct error ignored; /* it has died */
    siginfo_t info;

    return thread->at_breakpoint || thread->tracee.ran_inferior_call ||
           (tracee_signal_info(&thread->tracee, &info, &ignored) &&
            info.si_code >> 8 == PTRACE_EVENT_STOP);
}

static bool open_counters(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    bool is_exposed = space_is_denied(thread->tracee.tid) && can_make_inferior_call(thread) &&
                      space_expose(program->space, &thread->tracee);

    thread->counters = counters_open(program->run->counters, thread->tracee.tid, err);
    return space_conceal(program->space, &thread->tracee, is_exposed, thread->counters, err);
}

bool interval_begin(struct thread *thread, struct error *err)
{
    struct run *run = program_of(thread)->run;

    if ((!thread->counters && !open_counters(thread, err)) ||
        !counters_switch(thread->counters, true, err))
        return false;
    thread->tracee.ran_inferior_call &= thread->is_counting;
    thread->is_counting = true;

    for (unsigned due = thread->at_breakpoint && !run->raw ? empty_intervals_due(run) : 0;; due--) {
        if (thread->tracee.ran_inferior_call && !discard_interval(thread, err))
            return false;
        if (due == 0)
            break;
        if (!run_empty_interval(thread, err))
            return false;
    }
    if (!tracee_flush(&thread->tracee, err))
        return false;
    counters_begin_interval(thread->counters);
    thread->delayed_ns = thread->excused_ns = 0;
    thread->is_in_interval = true;
    return true;
}

uint64_t interval_stop_cost(const struct thread *thread, unsigned column)
{
    const struct run *run = program_of(thread)->run;

    if (run->raw)
        return 0;
    if (!run->cost.sample_count)
        return run->counts_stops[column] && !run->is_clock[column];
    if (thread->at_breakpoint || run->is_clock[column] || run->counts_stops[column])
        return run->cost.usual[column];
    return 0;
}

bool interval_end(struct thread *thread, uint64_t seen_ns, uint64_t *gains, struct error *err)
{
    const struct run *run = program_of(thread)->run;
    unsigned columns = run->counters->column_count;

    thread->is_in_interval = false;
    memset(gains, 0, columns * sizeof *gains); /* for those that the exact engine counts */
    if (!counters_end_interval(thread->counters, seen_ns, gains, err))
        return false;
    gains[run->hold_up_column] = run->cost.hold_up_ns;
    gains[run->rules.delay_column] = MIN(thread->delayed_ns, counters_waited_ns(thread->counters));
    gains[0] -= MIN(thread->excused_ns, MIN(gains[0], counters_waited_ns(thread->counters)));
    gains[run->rules.columns - 1] = interval_stop_cost(thread, 0) + run->cost.hold_up_ns;
    for (unsigned column = 0; column < columns; column++) {
        if (run->is_group_time[column])
            continue;
        uint64_t cost = interval_stop_cost(thread, column);
        uint64_t owed = cost + thread->debt[column], paid = MIN(owed, gains[column]);
        gains[column] -= paid;
        /* Carrying the rest keeps the noise of many short intervals from adding up one way. */
        thread->debt[column] = run->is_clock[column] ? MIN(owed - paid, cost) : 0;
    }
    return true;
}

void interval_peek(const struct thread *thread, uint64_t *gains)
{
    struct run *run = program_of(thread)->run;
    struct error err;

    memset(gains, 0, run->rules.columns * sizeof *gains);
    if (thread->is_in_interval && !counters_peek(thread->counters, gains, &err))
        run_lose_counts(run, "%s", err.text);
}

bool interval_switch_off(struct thread *thread, struct error *err)
{
    if (!thread->is_counting)
        return true;
    thread->is_counting = thread->is_in_interval = false;
    memset(thread->debt, 0, program_of(thread)->run->counters->column_count * sizeof(uint64_t));
    return counters_switch(thread->counters, false, err);
}

bool interval_knows_cost(const struct run *run)
{
    return run->raw || run->cost.sample_count >= FIRST_SAMPLES;
}

bool interval_is_sample_due(struct run *run)
{
    return !run->raw && (!interval_knows_cost(run) ||
                         ++run->cost.intervals_since_sample >= INTERVALS_BETWEEN_SAMPLES);
}

void interval_close(struct thread *thread)
{
    counters_close(thread->counters);
    thread->counters = NULL;
    thread->is_counting = thread->is_in_interval = false;
}
