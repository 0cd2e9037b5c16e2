/* The saved names of states and parts, and freeing a profile. */
#include "schema.h"

#include <stdlib.h>

const char *profile_state_name(enum thread_state state)
{
    static const char *const names[THREAD_STATES] = {
        [STATE_ON_CPU] = "on_cpu",   [STATE_RUNNABLE] = "runnable", [STATE_ASLEEP] = "asleep",
        [STATE_BLOCKED] = "blocked", [STATE_WAITING] = "waiting",   [STATE_UNKNOWN] = "unknown",
    };

    return names[state];
}

const char *profile_part_name(enum profile_part part)
{
    static const char *const names[PROFILE_PARTS] = {
        [PART_STACKS] = "stacks",           [PART_KERNEL] = "kernel",
        [PART_STATES] = "states",           [PART_WAIT_KINDS] = "wait_kinds",
        [PART_WAIT_STACKS] = "wait_stacks", [PART_THREAD_COUNTERS] = "thread_counters",
        [PART_RESIDENT] = "resident",       [PART_FREQUENCY] = "frequency",
        [PART_FAULTS] = "faults",           [PART_ACCESSES] = "accesses",
    };

    return names[part];
}

void profile_free(struct profile *profile)
{
    struct stored stored = {.profile = *profile};

    for (size_t part = 0; part < PROFILE_PARTS; part++)
        free(profile->why_missing[part]);
    metric_counts_free(&profile->counts);
    array_each (thread, &profile->threads)
        metric_counts_free(&thread->counts);
    schema_free(&stored);
    *profile = (struct profile){0};
}
