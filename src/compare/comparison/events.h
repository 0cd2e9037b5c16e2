/* What an event's name tells about its values. */
#ifndef FNSTAT_COMPARE_COMPARISON_EVENTS_H
#define FNSTAT_COMPARE_COMPARISON_EVENTS_H

#include "compare/comparison_result.h"

struct event_traits event_traits(const char *name);

#endif
