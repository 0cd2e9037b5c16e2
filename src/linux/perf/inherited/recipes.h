/* Which events give the metrics' inputs on this machine, and how their readings become counts. */
#pragma once

#include "linux/perf/event.h"
#include "model/metrics.h"

/* A bit for each metric_input. */
typedef uint32_t input_set;
#define INPUT_BIT(input) ((input_set)1 << (input))
_Static_assert(METRIC_INPUTS <= 32, "an input_set has a bit for each");

#define INPUT_NEVER_SCHEDULED                                                                      \
    "its counters never had a turn on the processor; run for longer, stop other profilers, or "    \
    "free a counter with `sudo sysctl kernel.nmi_watchdog=0`"

struct input_event {
    struct perf_event_attr attr;
    unsigned kinds; /* of core: one for hardware, and all for software */
    bool is_leader;
    unsigned scale;
    input_set adds_to, takes_from;
    input_set times; /* the inputs that are being counted while it runs */
};

struct input_plan {
    /* Each group's members follow its leader. The groups that matter most come first. */
    ARRAY(struct input_event) events;
    input_set counted;
    struct metric_counts absent; /* the vendor, and the cause for each input that is not counted */
};

/* Tries the events on the calling thread. */
void input_plan_init(struct input_plan *plan, bool with_hardware);
void input_plan_free(struct input_plan *plan);

/* Readings, summed over CPUs and threads. A zeroed tally is empty. */
struct input_tally {
    int64_t sums[METRIC_INPUTS], running_ns[METRIC_INPUTS];
};

void input_tally_take(struct input_tally *tally, const struct input_event *event, uint64_t count,
                      uint64_t running_ns);
/* `sign` is 1 or -1. */
void input_tally_add(struct input_tally *tally, const struct input_tally *other, int sign);
/* Fills the inputs that are `known`, and the plan's others as missing for the reason `why_not`. */
void input_tally_report(const struct input_tally *tally, const struct input_plan *plan,
                        input_set known, const char *why_not, struct metric_counts *out);
