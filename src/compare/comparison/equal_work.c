/* Whether a row that is within its limit may only have done less. */
#include "private.h"

#include <math.h>

static double mean_of(const struct measured_region *region, const char *event, double otherwise)
{
    const struct series *series = measured_series(region, event);

    return series && series->totals.count
               ? runs_mean((struct runs){series->totals.items, series->totals.count})
               : otherwise;
}

double mean_calls(const struct change *change, enum side side)
{
    return mean_of(change->sides[side], MEASURED_CALLS, NAN);
}

bool calls_differ(const struct change *change)
{
    return islessgreater(mean_calls(change, BASE), mean_calls(change, NEW));
}

static bool have_calls_fallen(const struct change *change)
{
    return percent_change(mean_calls(change, BASE), mean_calls(change, NEW)) < -change->limit;
}

/* Such a call may have skipped all its work, so this is the most that they can hide. */
static double percent_cut_short(const struct comparison *comparison, const struct change *change,
                                enum side side)
{
    double none = comparison->sets[side]->knows_cut_short ? 0 : NAN;

    return 100 * mean_of(change->sides[side], MEASURED_CUT_SHORT, none) / mean_calls(change, side);
}

static bool depends_on_ending(const struct comparison *comparison, const struct change *change,
                              enum side side)
{
    /* In a server that runs on, one call is often under way. */
    double most_percent = fmax(change->limit, 1);

    return is_open_ended(comparison->sets[side]) &&
           (same_name(change->region, RESULT_WHOLE_PROGRAM) ||
            percent_cut_short(comparison, change, side) > most_percent ||
            (!comparison->sets[side]->knows_cut_short && mean_calls(change, side) == 1));
}

static bool hides_new_regions(const struct comparison *comparison, const struct change *sum)
{
    const struct measured_region *added =
        measurements_find(&comparison->sums[NEW], SUM_OF_NEW_REGIONS);

    if (100 * mean_of(added, sum->event, 0) <= sum->limit * sum->mean[BASE])
        return false;
    array_each (change, &comparison->changes)
        if (change->is_gated && have_calls_fallen(change))
            return true;
    return false;
}

static bool may_have_unseen_calls(const struct change *change, enum side side)
{
    const struct series *calls = measured_series(change->sides[side], MEASURED_CALLS);

    return calls && calls->is_estimated &&
           (change->is_per_call ? calls_differ(change) : side == NEW && have_calls_fallen(change));
}

static bool has_more_cut_short(const struct comparison *comparison, const struct change *change)
{
    return !is_open_ended(comparison->sets[NEW]) &&
           percent_cut_short(comparison, change, NEW) -
                   percent_cut_short(comparison, change, BASE) >
               change->limit;
}

/* Wall time has a wait for those threads, and under --all their functions are measured too. */
static bool hands_work_over(const struct comparison *comparison, const struct change *change)
{
    const struct measurements *changed = comparison->sets[NEW];

    return measurements_fact_lists(changed, FACT_UNCOUNTED_CHILDREN, change->region) &&
           !same_name(change->event, RESULT_TIME_EVENT) &&
           !same_name(change->event, MEASURED_CALLS) &&
           (!measurements_have_all_functions(changed) || comparison->options.region_count);
}

enum doubt doubt_of_work(const struct comparison *comparison, struct change *change)
{
    const struct compare_options *options = &comparison->options;

    if (!options->total && same_name(change->region, SUM_OF_REGIONS) &&
        hides_new_regions(comparison, change))
        return DOUBT_NEW_REGIONS;
    for (enum side side = BASE; side < SIDES && !options->force; side++) {
        change->doubted_side = side;
        if (depends_on_ending(comparison, change, side))
            return DOUBT_OPEN_ENDED;
        if (!options->total && may_have_unseen_calls(change, side))
            return DOUBT_UNSEEN_CALLS;
        if (side == NEW && has_more_cut_short(comparison, change))
            return DOUBT_CUT_SHORT;
        if (side == NEW && hands_work_over(comparison, change))
            return DOUBT_HANDED_OVER;
    }
    return DOUBT_NONE;
}
