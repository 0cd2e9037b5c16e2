/* Intervals: what a thread's counters gain between two stops, less what the stop itself costs.
 *
 * An empty interval, which shows that cost, sends the thread straight to a breakpoint. No interval
 * gains less than nothing. So the ledger's readings never go back, and an outer region is never
 * smaller than one inside it. */
#include "count/engine/private.h"
#include "linux/space/undumpable.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>

static bool discard_interval(struct thread *thread, struct error *err)
{
    uint64_t gains[COUNTER_MOST_COLUMNS];

    thread->tracee.ran_inferior_call = false;
    return counters_end_interval(thread->counters.open, clock_now_ns(), gains, err);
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
    struct empty_interval interval = {thread->counters.open, 0};
    struct inferior_call call = {
        .regs = thread->tracee.regs,
        .before = begin_empty_interval,
        .context = &interval,
    };

    regs_set_pc(&call.regs, thread->stop.empty_stop ? thread->stop.empty_stop
                                                    : space_empty_stub(program->space));
    if (!tracee_run_to_trap(&thread->tracee, &call, err) ||
        !counters_end_interval(thread->counters.open, call.seen_ns, gains, err))
        return false;
    thread->tracee.ran_inferior_call = false;
    gains[columns] = call.seen_ns - interval.began_ns;
    if (call.arrived)
        overhead_add_sample(&program->run->overhead, gains,
                            counters_waited_ns(thread->counters.open));
    return signals_repair_if_ignored(thread, err);
}

/* Not inside a system call, nor with a signal of the program's to deliver. */
static bool can_make_inferior_call(const struct thread *thread)
{
    struct error ignored; /* it has died */
    siginfo_t info;

    return thread->stop.at_breakpoint || thread->tracee.ran_inferior_call ||
           (tracee_signal_info(&thread->tracee, &info, &ignored) &&
            info.si_code >> 8 == PTRACE_EVENT_STOP);
}

static bool open_counters(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    bool is_exposed = space_is_denied(thread->tracee.tid) && can_make_inferior_call(thread) &&
                      space_expose(program->space, &thread->tracee);

    thread->counters.open = counters_open(program->run->counters, thread->tracee.tid, err);
    return space_conceal(program->space, &thread->tracee, is_exposed, thread->counters.open, err);
}

bool interval_begin(struct thread *thread, struct error *err)
{
    struct run *run = program_of(thread)->run;

    if ((!thread->counters.open && !open_counters(thread, err)) ||
        !counters_switch(thread->counters.open, true, err))
        return false;
    thread->tracee.ran_inferior_call &= thread->counters.state != COUNTERS_OFF;
    thread->counters.state = COUNTERS_ON;

    for (unsigned due = thread->stop.at_breakpoint ? overhead_samples_due(&run->overhead) : 0;;
         due--) {
        if (thread->tracee.ran_inferior_call && !discard_interval(thread, err))
            return false;
        if (due == 0)
            break;
        if (!run_empty_interval(thread, err))
            return false;
    }
    if (!tracee_flush(&thread->tracee, err))
        return false;
    counters_begin_interval(thread->counters.open);
    thread->holds.delayed_ns = thread->holds.excused_ns = 0;
    thread->counters.state = COUNTERS_IN_INTERVAL;
    return true;
}

bool interval_end(struct thread *thread, uint64_t seen_ns, uint64_t *gains, struct error *err)
{
    const struct run *run = program_of(thread)->run;
    unsigned columns = run->counters->column_count;
    uint64_t costs[COUNTER_MOST_COLUMNS];

    thread->counters.state = COUNTERS_ON;
    memset(gains, 0, columns * sizeof *gains); /* for those that the exact engine counts */
    if (!counters_end_interval(thread->counters.open, seen_ns, gains, err))
        return false;
    gains[run_stall_column(run)] = run->overhead.stall_ns;
    gains[run->rules.delay_column] =
        MIN(thread->holds.delayed_ns, counters_waited_ns(thread->counters.open));
    gains[0] -=
        MIN(thread->holds.excused_ns, MIN(gains[0], counters_waited_ns(thread->counters.open)));
    gains[run->rules.columns - 1] = run->overhead.stall_ns;
    for (unsigned column = 0; column < columns; column++) {
        costs[column] = interval_stop_cost(thread, column);
        if (!run->overhead.is_clock[column])
            thread->counters.debt[column] = 0;
    }
    ledger_subtract_overhead(&run->rules, gains, costs, thread->counters.debt);
    return true;
}

void interval_peek(const struct thread *thread, uint64_t *gains)
{
    struct run *run = program_of(thread)->run;
    struct error err;

    memset(gains, 0, run->rules.columns * sizeof *gains);
    if (thread->counters.state == COUNTERS_IN_INTERVAL &&
        !counters_peek(thread->counters.open, gains, &err))
        run_lose_counts(run, "%s", err.text);
}

bool interval_switch_off(struct thread *thread, struct error *err)
{
    if (thread->counters.state == COUNTERS_OFF)
        return true;
    thread->counters.state = COUNTERS_OFF;
    memset(thread->counters.debt, 0,
           program_of(thread)->run->counters->column_count * sizeof(uint64_t));
    return counters_switch(thread->counters.open, false, err);
}

void interval_close(struct thread *thread)
{
    counters_close(thread->counters.open);
    thread->counters.open = NULL;
    thread->counters.state = COUNTERS_OFF;
}
