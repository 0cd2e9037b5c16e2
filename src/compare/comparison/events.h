/* What an event's name tells about its values. */
#ifndef FNSTAT_COMPARE_COMPARISON_EVENTS_H
#define FNSTAT_COMPARE_COMPARISON_EVENTS_H

#include "compare/comparison.h"

struct event_traits {
    const char *unit;     /* "count", "ns", "s", "ratio", "percent" or "per_second" */
    double nanoseconds;   /* in that unit, or 0 if it is not a time */
    bool is_instructions; /* of any privilege level */
    bool is_wall_time;
    bool is_steady; /* the same work gives the same count, so one run is enough */
    bool higher_is_better;
};

struct event_traits event_traits(const char *name);

#endif
