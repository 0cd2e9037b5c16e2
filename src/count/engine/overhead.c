#include "count/engine/overhead.h"

#include "binary/image.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { FIRST_SAMPLES = 11, INTERVALS_BETWEEN_SAMPLES = 32 };

static size_t kept_samples(const struct overhead *overhead)
{
    return MIN(overhead->sample_count, (uint64_t)COST_SAMPLES);
}

static uint64_t median(const uint64_t *samples, size_t count)
{
    uint64_t sorted[COST_SAMPLES];

    memcpy(sorted, samples, sizeof sorted);
    qsort(sorted, count, sizeof *sorted, compare_addresses);
    return sorted[(count - 1) / 2];
}

/* The next interval may not be stalled, and would then lose time that it has really spent. So a
 * stall stays in the times and makes them estimates, until a new sample shows that it is over. */
static void set_stalls_aside(struct overhead *overhead, const uint64_t *newest)
{
    overhead->is_stalled = false;
    overhead->stall_ns = 0;
    for (unsigned column = 0; column < overhead->columns; column++) {
        if (!overhead->is_clock[column] || overhead->usual[column] <= COUNTER_LONGEST_STOP_NS)
            continue;
        uint64_t lately_ns = MIN(overhead->usual[column], newest[column]);
        overhead->usual[column] = MIN(lately_ns, (uint64_t)COUNTER_LONGEST_STOP_NS);
        overhead->is_stalled = true;
        overhead->stall_ns = MAX(overhead->stall_ns, lately_ns - overhead->usual[column]);
    }
}

/* Stalls at a few of the stops leave the median alone, but not a total. One may be chance. */
static void allow_for_rare_stalls(struct overhead *overhead, size_t slot, const uint64_t *newest,
                                  uint64_t waited_ns)
{
    uint64_t on_cpu_ns = newest[0] - MIN(waited_ns, newest[0]), sum_ns = 0;
    size_t stalls = 0;

    for (unsigned column = 1; column < overhead->columns; column++)
        if (overhead->is_clock[column])
            on_cpu_ns = MAX(on_cpu_ns, newest[column]);
    overhead->stalls_ns[slot] = on_cpu_ns > COUNTER_LONGEST_STOP_NS ? on_cpu_ns : 0;
    for (size_t i = 0; i < kept_samples(overhead); i++) {
        sum_ns += overhead->stalls_ns[i];
        stalls += overhead->stalls_ns[i] > 0;
    }
    if (stalls > 1 && !overhead->is_stalled)
        overhead->stall_ns = sum_ns / kept_samples(overhead);
}

void overhead_add_sample(struct overhead *overhead, const uint64_t *gains, uint64_t waited_ns)
{
    size_t slot = overhead->sample_count++ % COST_SAMPLES;

    for (unsigned column = 0; column <= overhead->columns; column++) {
        overhead->samples[column][slot] = gains[column];
        overhead->usual[column] = median(overhead->samples[column], kept_samples(overhead));
    }
    set_stalls_aside(overhead, gains);
    allow_for_rare_stalls(overhead, slot, gains, waited_ns);
}

unsigned overhead_samples_due(struct overhead *overhead)
{
    if (overhead->is_kept)
        return 0;
    if (overhead->sample_count < FIRST_SAMPLES)
        return FIRST_SAMPLES - (unsigned)overhead->sample_count;
    if (++overhead->intervals_since_sample < INTERVALS_BETWEEN_SAMPLES && !overhead->is_stalled)
        return 0;
    overhead->intervals_since_sample = 0;
    return 1;
}

bool overhead_is_known(const struct overhead *overhead)
{
    return overhead->is_kept || overhead->sample_count >= FIRST_SAMPLES;
}

bool overhead_is_sample_due(struct overhead *overhead)
{
    return !overhead->is_kept && (!overhead_is_known(overhead) ||
                                  ++overhead->intervals_since_sample >= INTERVALS_BETWEEN_SAMPLES);
}

uint64_t overhead_of_stop(const struct overhead *overhead, unsigned column, bool at_breakpoint)
{
    if (overhead->is_kept || overhead->is_group_time[column])
        return 0;
    if (!overhead->sample_count)
        return overhead->counts_stops[column] && !overhead->is_clock[column];
    if (at_breakpoint || overhead->is_clock[column] || overhead->counts_stops[column])
        return overhead->usual[column];
    return 0;
}
