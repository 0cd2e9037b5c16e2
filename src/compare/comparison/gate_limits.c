/* The gate's limits: one for what is gated anyway, and one for each event that is named. */
#include "private.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool parse_percent(const char *text, double *percent)
{
    size_t length = strspn(text, "0123456789.");
    char *end;

    *percent = strtod(text, &end);
    return length > 0 && end == text + length && (!*end || strcmp(end, "%") == 0) &&
           *percent <= 1e9;
}

bool compare_parse_limit(const char *text, struct compare_options *options, struct error *err)
{
    const char *equals = strrchr(text, '='); /* an event may have its own, as cpu/event=0x3c/ has */
    double percent = 0;

    if (equals == text || !parse_percent(equals ? equals + 1 : text, &percent))
        return error_set(err,
                         "--fail-above takes a percentage, such as 2, 2%% or 0.5%%, or an event "
                         "and one, such as page-faults=10; not '%.100s'",
                         text);
    if (!options->has_limit)
        options->limit_percent = NAN;
    options->has_limit = true;
    if (equals)
        array_push(&options->event_limits,
                   {text_copy_part(text, (size_t)(equals - text)), percent});
    else
        options->limit_percent = fmin(options->limit_percent, percent);
    return true;
}

bool compare_check_options(const struct compare_options *options, struct error *err)
{
    return !options->per_call || !options->total ||
           error_set(err, "--per-call and --total contradict each other: choose one");
}

void compare_options_free(struct compare_options *options)
{
    array_each (limit, &options->event_limits)
        free(limit->event);
    array_free(&options->event_limits);
}

double own_limit(const struct compare_options *options, const char *event)
{
    double percent = NAN;

    array_each (limit, &options->event_limits)
        if (same_name(limit->event, event))
            percent = fmin(percent, limit->percent);
    return percent;
}
