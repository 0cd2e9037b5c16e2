/* One traced thread's counters, read an interval at a time. */
#include "linux/perf/counters.h"
#include "linux/perf/switch_log.h"
#include "linux/proc.h"
#include "setup.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

struct counters {
    struct counter_setup *setup;
    pid_t tid;
    ARRAY(struct group *) groups;
    struct switch_log log; /* zeroed if none could be had */
    bool is_on;
    uint64_t resumed_ns, ended_ns, waited_ns;
    /* With neither the event nor a log, context switches come from /proc. */
    bool asks_proc;
    uint64_t proc_switches;
};

static bool open_all(struct counters *counters, struct error *err)
{
    array_each (layout, &counters->setup->groups) {
        struct group *group = group_open(layout, counters->tid, SCOPE_THREAD, err);
        if (!group)
            return false;
        array_push(&counters->groups, group);
    }
    if (!counters->setup->has_switch_records || switch_log_open(&counters->log, counters->tid, err))
        return true;
    if (err->number == ESRCH)
        return false;
    say_note("some threads' times are less precise and their migrations uncertain: %s", err->text);
    array_each (column, &counters->setup->switch_columns)
        counters->asks_proc |= !column->is_migrations;
    return true;
}

struct counters *counters_open(const struct counter_plan *plan, pid_t tid, struct error *err)
{
    struct counters *counters = must_alloc(1, sizeof *counters);

    counters->setup = plan->setup;
    counters->tid = tid;
    if (open_all(counters, err))
        return counters;

    int number = err->number;
    error_set(err, "cannot count events in thread %d: %s", tid, err->text);
    err->number = number;
    counters_close(counters);
    return NULL;
}

void counters_close(struct counters *counters)
{
    if (!counters)
        return;
    array_each (group, &counters->groups)
        group_close(*group);
    array_free(&counters->groups);
    switch_log_close(&counters->log);
    free(counters);
}

/* How many there were since this was last called. */
static uint64_t switches_from_proc(struct counters *counters)
{
    uint64_t before = counters->proc_switches;

    if (!proc_context_switches(counters->tid, &counters->proc_switches))
        say_note("a thread without switch records ended, so its last context switches are missing");
    return counters->proc_switches - before;
}

bool counters_switch(struct counters *counters, bool on, struct error *err)
{
    if (counters->is_on == on)
        return true;
    array_each (group, &counters->groups)
        if (!group_switch(*group, on, err))
            return false;
    if (on && counters->asks_proc)
        switches_from_proc(counters);
    counters->is_on = on;
    return true;
}

void counters_begin_interval(struct counters *counters)
{
    switch_log_mark(&counters->log);
    counters->resumed_ns = clock_now_ns();
}

static uint64_t time_between(uint64_t start_ns, uint64_t end_ns)
{
    return end_ns > start_ns ? end_ns - start_ns : 0;
}

/* Steps towards the median, so that one long delay does not move it far. */
static void follow(uint64_t *usual_ns, uint64_t delay_ns)
{
    enum { STEP_FRACTION = 16, LEAST_STEP_NS = 100 };
    uint64_t step = MAX(*usual_ns / STEP_FRACTION, LEAST_STEP_NS);

    if (delay_ns > *usual_ns)
        *usual_ns += MIN(step, delay_ns - *usual_ns);
    else
        *usual_ns -= MIN(step, *usual_ns - delay_ns);
    *usual_ns = MIN(*usual_ns, (uint64_t)COUNTER_LONGEST_STOP_NS);
}

/* An end that has no record is the tracer's time less its usual delay, so that intervals with and
 * without records carry the same bias. */
static uint64_t interval_start_ns(struct counters *counters, const struct switch_summary *seen)
{
    if (!seen->is_whole || !seen->first_ns)
        return counters->resumed_ns + counters->setup->usual_wake_ns;
    follow(&counters->setup->usual_wake_ns, time_between(counters->resumed_ns, seen->first_ns));
    return seen->first_ns;
}

static uint64_t interval_end_ns(struct counters *counters, const struct switch_summary *seen,
                                uint64_t stopped_ns)
{
    if (!seen->off_cpu_ns)
        return time_between(counters->setup->usual_notice_ns, stopped_ns);
    follow(&counters->setup->usual_notice_ns, time_between(seen->off_cpu_ns, stopped_ns));
    return seen->off_cpu_ns;
}

/* The kernel's own count of migrations includes the one that waking from our stop may cause, so
 * the records are preferred while they are whole. */
static void fill_switch_column(const struct switch_column *source,
                               const struct switch_summary *seen, uint64_t end_ns,
                               uint64_t *columns)
{
    uint64_t *count = &columns[source->column];

    if (!source->is_migrations) {
        *count = seen->switches;
    } else if (source->from_records) {
        uint64_t interval_ns = MAX(columns[0], 1);
        uint64_t covered_ns = seen->first_ns ? time_between(seen->first_ns, end_ns) : 0;
        *count = seen->migrations;
        columns[source->enabled_column] = interval_ns;
        columns[source->enabled_column + 1] =
            seen->is_whole ? interval_ns : MIN(covered_ns, interval_ns - 1);
    } else if (seen->is_whole) {
        *count = MIN(*count, seen->migrations); /* its group may have been multiplexed */
    }
}

bool counters_end_interval(struct counters *counters, uint64_t stopped_ns, uint64_t *columns,
                           struct error *err)
{
    array_each (group, &counters->groups)
        if (!group_read(*group, GROUP_TAKE, columns, err))
            return false;

    struct switch_summary seen = switch_log_summary(&counters->log);
    if (counters->asks_proc)
        seen.switches = switches_from_proc(counters);

    uint64_t end_ns = interval_end_ns(counters, &seen, stopped_ns);
    columns[0] = time_between(interval_start_ns(counters, &seen), end_ns);
    counters->ended_ns = end_ns;
    counters->waited_ns = seen.is_whole ? seen.waited_ns : columns[0];
    array_each (source, &counters->setup->switch_columns)
        fill_switch_column(source, &seen, end_ns, columns);
    return true;
}

uint64_t counters_ended_ns(const struct counters *counters)
{
    return counters->ended_ns;
}

uint64_t counters_waited_ns(const struct counters *counters)
{
    return counters->waited_ns;
}

bool counters_peek(const struct counters *counters, uint64_t *columns, struct error *err)
{
    uint64_t now_ns = clock_now_ns();

    array_each (group, &counters->groups)
        if (!group_read(*group, GROUP_PEEK, columns, err))
            return false;

    struct switch_summary seen = switch_log_summary(&counters->log);
    if (counters->asks_proc && proc_context_switches(counters->tid, &seen.switches))
        seen.switches -= counters->proc_switches;
    columns[0] = time_between(counters->resumed_ns, now_ns);
    array_each (source, &counters->setup->switch_columns)
        fill_switch_column(source, &seen, now_ns, columns);
    return true;
}
