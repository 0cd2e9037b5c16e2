/* What an event's name tells about its values. */
#include "compare/measurements.h"

#include <string.h>

static const char *const metric_units[] = {
    [METRIC_SECONDS] = "s",       [METRIC_RATIO] = "ratio",
    [METRIC_PERCENT] = "percent", [METRIC_PER_SECOND] = "per_second",
    [METRIC_COUNT] = "count",
};

/* With any modifiers, as in "instructions:u", or the number of a copy, as in "instructions#2". */
static bool is_named(const char *event, const char *name)
{
    size_t length = strlen(name);

    return strncasecmp(event, name, length) == 0 && strchr(":#", event[length]);
}

static const struct metric *metric_named(const char *name)
{
    const struct metric *metric;

    for (size_t i = 0; (metric = metric_at(i)) && !same_name(metric->name, name); i++)
        continue;
    return metric;
}

bool event_is_time(const char *name)
{
    return is_named(name, RESULT_TIME_EVENT) || is_named(name, "task-clock") ||
           is_named(name, "cpu-clock");
}

bool event_is_known(const char *name)
{
    return event_is_time(name) || metric_named(name) || is_named(name, "page-faults") ||
           event_traits(name).is_steady;
}

struct event_traits event_traits(const char *name)
{
    const struct metric *metric = metric_named(name);
    const char *modifiers = strchr(name, ':');
    bool counts_kernel = modifiers && strpbrk(modifiers, "kK");
    struct event_traits traits = {.unit = "count",
                                  .is_instructions = is_named(name, "instructions"),
                                  .is_wall_time = is_named(name, RESULT_TIME_EVENT) ||
                                                  is_named(name, "elapsed_s")};

    traits.is_steady =
        !counts_kernel && (traits.is_instructions || is_named(name, "branch-instructions") ||
                           is_named(name, "branches") || is_named(name, MEASURED_CALLS) ||
                           is_named(name, MEASURED_CUT_SHORT));
    if (event_is_time(name)) {
        traits.unit = "ns";
        traits.nanoseconds = 1;
    } else if (metric) {
        traits.unit = metric_units[metric->unit];
        traits.nanoseconds = metric->unit == METRIC_SECONDS ? SECONDS(1) : 0;
        traits.higher_is_better = metric->higher_is_better;
    }
    return traits;
}
