/* Functions that come and go. A new one has no base to be judged against, and yet its work is in no
 * other function's self cost. So the sum of all self costs is gated, in which work that only moved
 * to a new function, or was renamed, changes nothing. */
#include "private.h"

#include <math.h>

static bool is_program(const struct match *match)
{
    return same_name(match->name, RESULT_WHOLE_PROGRAM);
}

/* A cycle's pairs share their columns, so there a function that one side lacks is n/a. */
static bool is_absent(const struct measured_region *region)
{
    for (size_t i = 0; region && i < region->series.count; i++)
        if (series_has_values(&region->series.items[i]))
            return false;
    return true;
}

/* ---- Removed ---- */

static bool have_same_globs(const struct comparison *comparison)
{
    const char *base = comparison->sets[BASE]->facts[FACT_GLOBS];

    return measurements_fact_holds(comparison->sets[NEW], FACT_GLOBS) && base &&
           same_name(base, comparison->sets[NEW]->facts[FACT_GLOBS]);
}

static double largest_total(const struct measured_region *region)
{
    double largest = 0;

    array_each (series, &region->series)
        if (series->totals.count && !same_name(series->event, MEASURED_CALLS))
            largest = fmax(largest, series->totals.items[0]);
    return largest;
}

/* The work of a function that has gone is now its callers', if they are all gated. That of the
 * costliest, such as main, is nobody's: the program was stripped, or is another. */
static bool keeps_work_in_sight(const struct comparison *comparison, const match_list *matches)
{
    const struct match *costliest = NULL;
    double largest = 0;

    if (!measurements_have_all_functions(comparison->sets[NEW]) ||
        (comparison->sets[BASE]->facts[FACT_GLOBS] && !have_same_globs(comparison)))
        return false;
    array_each (match, matches) {
        if (!match->is_wanted)
            return false;
        if (match->sides[BASE] && largest_total(match->sides[BASE]) > largest) {
            largest = largest_total(match->sides[BASE]);
            costliest = match;
        }
    }
    return costliest && !is_absent(costliest->sides[NEW]);
}

/* ---- New ---- */

static bool is_new_work(const struct match *match)
{
    return match->is_wanted && !match->is_named && !is_program(match) && !match->sides[BASE] &&
           largest_total(match->sides[NEW]) > 0;
}

/* Each sum is its own self, and so the row is the same with --self as without. */
static void add_to_sum(struct measurements *sums, const char *name,
                       const struct measured_region *region)
{
    array_each (series, &region->series) {
        if (!series->selves.count || same_name(series->event, MEASURED_CALLS))
            continue;

        struct series *sum = measurements_series(sums, name, series->event);
        for (size_t run = 0; run < series->selves.count; run++) {
            if (run == sum->totals.count) {
                measurements_add_value(sums, &sum->totals, 0);
                measurements_add_value(sums, &sum->selves, 0);
            }
            sum->selves.items[run] = sum->totals.items[run] += series->selves.items[run];
        }
        sum->is_estimated |= series->is_estimated && !series->is_repeatable;
        sum->rounding += series->rounding;
        if (series->reason && !sum->reason)
            sum->reason = text_copy(series->reason);
    }
}

static void add_sum(struct comparison *comparison, match_list *matches)
{
    struct measurements *sums = comparison->sums;

    array_each (match, matches) {
        for (enum side side = BASE; match->is_wanted && !is_program(match) && side < SIDES; side++)
            if (!is_absent(match->sides[side]))
                add_to_sum(&sums[side], SUM_OF_REGIONS, match->sides[side]);
        if (is_new_work(match))
            add_to_sum(&sums[NEW], SUM_OF_NEW_REGIONS, match->sides[NEW]);
    }

    struct match sum = {.sides = {measurements_find(&sums[BASE], SUM_OF_REGIONS),
                                  measurements_find(&sums[NEW], SUM_OF_REGIONS)},
                        .name = SUM_OF_REGIONS,
                        .is_wanted = true};
    if (sum.sides[BASE])
        array_push(matches, sum);
}

void match_new_and_removed(struct comparison *comparison, match_list *matches)
{
    bool is_in_sight = keeps_work_in_sight(comparison, matches), has_new_work = false;

    array_each (match, matches) {
        if (comparison->options.is_paired && !match->is_named && is_absent(match->sides[BASE]) &&
            !is_absent(match->sides[NEW]))
            match->sides[BASE] = NULL;
        match->is_removed =
            is_in_sight && !is_absent(match->sides[BASE]) && is_absent(match->sides[NEW]);
        has_new_work |= is_new_work(match);
    }
    /* Without either, the new side was only asked to measure more, and no total has lost by it. */
    if (has_new_work && (comparison->options.self || have_same_globs(comparison)))
        add_sum(comparison, matches);
}
