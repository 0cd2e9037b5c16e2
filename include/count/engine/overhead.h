/* What fnstat's own stops add to a thread's counts. */
#pragma once

#include "count/ledger.h"
#include "linux/perf.h"

enum { COST_SAMPLES = 31 };

/* It drifts with the machine's state, so it is measured all through a run, by empty intervals. */
struct overhead {
    bool is_kept; /* in the counts, as --raw asks */
    bool is_clock[COUNTER_MOST_COLUMNS], counts_stops[COUNTER_MOST_COLUMNS];
    bool is_group_time[LEDGER_MOST_COLUMNS];
    unsigned columns; /* of the counters; after them comes the time from a resumption to its stop */
    uint64_t samples[COUNTER_MOST_COLUMNS + 1][COST_SAMPLES];
    uint64_t usual[COUNTER_MOST_COLUMNS + 1];
    uint64_t sample_count, intervals_since_sample;

    /* A stall is time for which the machine kept a thread at a stop, far beyond the usual. */
    uint64_t stalls_ns[COST_SAMPLES];
    bool is_stalled;   /* most of the samples were */
    uint64_t stall_ns; /* what the newest sample suggests that an interval has */
};

/* The gains of an empty interval, in which the thread spent `waited_ns` waiting for a CPU. */
void overhead_add_sample(struct overhead *overhead, const uint64_t *gains, uint64_t waited_ns);
/* Counts an interval, and returns how many empty ones should come before it. */
unsigned overhead_samples_due(struct overhead *overhead);
/* Counts a stop that begins no interval. True if the next interval would take a sample. */
bool overhead_is_sample_due(struct overhead *overhead);
bool overhead_is_known(const struct overhead *overhead);
/* What one stop adds to a column. */
uint64_t overhead_of_stop(const struct overhead *overhead, unsigned column, bool at_breakpoint);

static inline uint64_t overhead_round_trip_ns(const struct overhead *overhead)
{
    return overhead->usual[overhead->columns];
}
