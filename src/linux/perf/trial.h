/* Trials on the calling thread: the only sure way to learn what this machine lets us count. */
#pragma once

#include "group.h"

/* Opens the event alone, narrowing it to the kinds of core and the levels that the kernel takes.
 * Returns a descriptor that is switched off, or -1 with the cause and its number in `err`. */
int trial_open(struct event *event, struct error *err);
/* The same for attributes that are taken as they are. */
int trial_open_attr(const struct perf_event_attr *attr, struct error *err);
/* Whether switch records can stand in for an event that trial_open was refused. */
bool trial_records_stand_in(const struct event *event, const struct error *refusal);
/* Whether the event of that name can be counted, in either way. */
bool trial_can_count(const char *name, struct error *cause);

enum trial_patience {
    TRIAL_AT_ONCE,
    TRIAL_WAIT_FOR_TURN, /* another profiler's events may be on the counters for now */
};

/* The kernel opens any group that would fit an empty PMU; this tells whether it also runs. */
bool trial_group_runs(const struct group_layout *layout, enum trial_patience patience,
                      struct error *err);
