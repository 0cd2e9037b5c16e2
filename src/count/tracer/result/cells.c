/* From the ledgers' columns to a result's cells: scaling, and how far to trust each number. */
#include "cells.h"

#include <string.h>
#include <sys/param.h>

/* What is known of a call, or of all of a row's calls. */
struct evidence {
    uint64_t columns[LEDGER_MOST_COLUMNS];
    const struct run *run;
    const struct row *row;
    const struct restarts *restarts;
    size_t row_index;
    bool is_one_call;
    bool has_missed, is_too_short;
};

static const struct counter_event wall_time = {.is_time = true};

static const struct counter_event *event_at(const struct run *run, size_t index)
{
    const struct counter_plan *plan = run->counters;

    return index < plan->events.count ? &plan->events.items[index] : &wall_time;
}

static bool is_too_short(const struct run *run, const uint64_t *columns)
{
    return ledger_is_too_short(columns[0], columns[run->rules.columns - 1]);
}

/* A call that sleeps has far more wall time than CPU time, so each clock is judged by itself. */
static bool may_be_swollen(const struct evidence *evidence, const struct counter_event *clock,
                           unsigned doubt_column)
{
    enum { TOLERATED_FRACTION = 20 }; /* 5%, as in ledger_is_too_short */

    return evidence->columns[doubt_column] > evidence->columns[clock->column] / TOLERATED_FRACTION;
}

static const char *doubt_of_time(const struct counter_event *clock, const struct evidence *evidence)
{
    static const char too_short[] =
        "the region, or those inside it, are too short for the probes to resolve";
    const struct run *run = evidence->run;
    uint64_t cost = evidence->columns[run->rules.columns - 1];

    if (evidence->is_too_short)
        return too_short;
    if (clock == &wall_time && may_be_swollen(evidence, clock, run->rules.delay_column))
        return "it waited while fnstat held other threads, processes or fibers, to set them up or "
               "at their probes";
    if (may_be_swollen(evidence, clock, run_stall_column(run)))
        return "the machine held the thread up at fnstat's stops, as a busy host does, so the time "
               "may read high; run it again";
    return cost && ledger_is_too_short(evidence->columns[clock->column], cost) ? too_short : NULL;
}

static uint64_t scaled(const struct counter_event *event, const uint64_t *columns)
{
    const uint64_t *times = &columns[event->enabled_column];

    if (!event->enabled_column || !times[1])
        return columns[event->column];
    return ledger_scale(columns[event->column], times[0], times[1]);
}

static enum certainty judge(const struct counter_event *event, const struct evidence *evidence,
                            const char **reason)
{
    const uint64_t *times = &evidence->columns[event->enabled_column];
    bool was_shared = event->enabled_column && times[1] < times[0];

    *reason = event == &wall_time ? evidence->run->counters->time_unavailable : event->unavailable;
    if (!*reason)
        *reason = evidence->run->caveats.why_lost;
    if (!*reason && evidence->is_one_call && evidence->row->is_resumed)
        *reason = "a coroutine's resumptions do not say which call they belong to";
    if (!*reason && was_shared && times[1] == 0)
        *reason = "it was never on a counter during the region; ask for fewer events at once";
    if (*reason)
        return VALUE_MISSING;

    if (evidence->row->doubts_events && evidence->row->doubt)
        *reason = evidence->row->doubt;
    else if (evidence->row->is_resumed && evidence->run->rules.skip)
        *reason = "it is a coroutine, so what the skipped calls did once resumed is still in it";
    else if (evidence->has_missed)
        *reason = "the end of some calls could not be seen: they were left by a jump that fnstat "
                  "does not know, or tail-called on behalf of code made at run time";
    else if (evidence->run->caveats.doubt)
        *reason = evidence->run->caveats.doubt;
    else if (event->exact && evidence->run->caveats.has_go)
        *reason = "Go makes a call pay for the collector and for being preempted as they happen to "
                  "come, so the count varies";
    else if (was_shared)
        *reason = "it could be counted for only part of the time, as when events share a counter, "
                  "and is scaled up";
    else if (restarts_may_add(evidence->restarts, evidence->row_index, event))
        *reason =
            "tracing woke it in a system call, as when an ignored signal comes, and each time "
            "the call was made again";
    else if (event->is_time)
        *reason = doubt_of_time(event, evidence);
    return *reason ? VALUE_ESTIMATED : VALUE_MEASURED;
}

/* Whether it would be an estimate even with no doubt about the row's code. */
static bool has_noise(const struct counter_event *event, struct evidence evidence)
{
    const char *reason = NULL;

    evidence.row = &(struct row){0};
    return judge(event, &evidence, &reason) != VALUE_MEASURED;
}

struct call_value *cells_of_call(const struct run *run, const struct restarts *restarts,
                                 const struct finished_call *finished)
{
    size_t event_count = run->counters->events.count + 1;
    struct call_value *values = must_alloc(event_count, sizeof *values);
    struct evidence evidence = {
        .run = run,
        .row = &run->catalog.rows.items[finished->row],
        .restarts = restarts,
        .row_index = finished->row,
        .is_one_call = true,
        .has_missed = finished->ending == LEDGER_MISSED,
        .is_too_short = is_too_short(run, finished->columns),
    };

    memcpy(evidence.columns, finished->columns, run->rules.columns * sizeof(uint64_t));
    for (size_t i = 0; i < event_count; i++) {
        const char *reason = NULL;
        values[i].certainty = judge(event_at(run, i), &evidence, &reason);
        if (values[i].certainty != VALUE_MISSING)
            values[i].count = scaled(event_at(run, i), evidence.columns);
    }
    return values;
}

static void fill_distribution(struct result_cell *cell,
                              const struct ledger_distribution *distribution, uint64_t calls)
{
    if (!distribution->samples)
        return;
    cell->samples = distribution->samples;
    cell->mean = (cell->total + calls / 2) / calls;
    cell->min = distribution->min;
    cell->p50 = ledger_percentile(distribution, 50);
    cell->p99 = ledger_percentile(distribution, 99);
    cell->max = distribution->max;
    cell->max_call = distribution->max_call;
}

struct result_cell *cells_of_sums(const struct run *run, const struct restarts *restarts,
                                  const struct row *row, const struct ledger_sums *sums,
                                  const struct ledger_account *account)
{
    struct result_cell *cells = must_alloc(run->counters->events.count + 1, sizeof *cells);
    struct evidence totals = {
        .run = run,
        .row = row,
        .restarts = restarts,
        .row_index = row->is_found ? (size_t)(row - run->catalog.rows.items) : 0,
    };
    uint64_t selves[LEDGER_MOST_COLUMNS] = {0};

    for (unsigned column = 0; sums && column < run->rules.columns; column++) {
        totals.columns[column] = sums[column].total;
        /* A region's own share of the time may have had no turn on the counters. */
        selves[column] =
            run->overhead.is_group_time[column] ? sums[column].total : sums[column].self;
    }
    totals.is_too_short = sums && !account
                              ? is_too_short(run, totals.columns)
                              : account && account->outermost_calls &&
                                    (account->short_calls > account->outermost_calls / 2 ||
                                     is_too_short(run, totals.columns));
    totals.has_missed = account && account->endings[LEDGER_MISSED];

    for (size_t i = 0; i < run->counters->events.count + 1; i++) {
        const struct counter_event *event = event_at(run, i);
        struct result_cell *cell = &cells[i];
        const char *reason = "the region was not found";
        cell->certainty = row->is_found ? judge(event, &totals, &reason) : VALUE_MISSING;
        cell->reason = reason && (account || !sums) ? text_copy(reason) : NULL;
        if (cell->certainty == VALUE_MISSING)
            continue;
        cell->is_repeatable = reason && reason == row->doubt && !has_noise(event, totals);
        cell->total = scaled(event, totals.columns);
        cell->self = MIN(scaled(event, selves), cell->total);
        if (account && account->distributions && !row->is_resumed)
            fill_distribution(cell, &account->distributions[event->column],
                              account->outermost_calls);
    }
    return cells;
}
