/* Which regions and events a comparison has, and which of them are gated. */
#include "private.h"

#include <math.h>
#include <stdlib.h>

/* ---- Events ---- */

static bool check_event(const struct comparison *comparison, const char *name, struct error *err)
{
    for (enum side side = BASE; side < SIDES; side++)
        array_each (event, &comparison->sets[side]->events)
            if (same_name(*event, name))
                return true;
    error_set(err, "the event '%.200s' is missing from both sides; the base has", name);
    array_each (event, &comparison->sets[BASE]->events)
        error_append(err, "%s %s", event == comparison->sets[BASE]->events.items ? "" : ",",
                     *event);
    return false;
}

static const struct event_traits *traits_of(struct comparison *comparison, const char *event)
{
    struct event_traits *traits = map_get(&comparison->traits, (uintptr_t)event);

    if (!traits) {
        traits = must_alloc(1, sizeof *traits);
        *traits = event_traits(event);
        map_put(&comparison->traits, (uintptr_t)event, traits);
    }
    return traits;
}

static bool is_all_zero(const struct series *series)
{
    array_each (value, &series->totals)
        if (*value != 0)
            return false;
    return series->totals.count > 0;
}

/* Instructions if the region has them, else its time. One that is there but n/a tells why. */
static const char *default_event(struct comparison *comparison,
                                 const struct measured_region *region)
{
    const struct series *instructions = NULL, *time = NULL;

    array_each (series, &region->series) {
        const struct event_traits *traits = traits_of(comparison, series->event);
        if (traits->is_instructions && !series_has_values(instructions))
            instructions = series;
        if (traits->is_wall_time && !series_has_values(time))
            time = series;
    }
    if (instructions && (series_has_values(instructions) || !series_has_values(time)))
        return instructions->event;
    return time ? time->event : RESULT_TIME_EVENT;
}

/* Where calls were not recorded, no instruction and no time means no call. */
static bool is_idle(struct comparison *comparison, const struct measured_region *region)
{
    const struct series *sign = measured_series(region, MEASURED_CALLS);

    if (region && !series_has_values(sign))
        sign = measured_series(region, default_event(comparison, region));
    return sign && is_all_zero(sign);
}

/* ---- Rows ---- */

struct picker {
    struct comparison *comparison;
    const struct match *match;
    bool idle[SIDES];
    bool is_gated;
};

static bool is_worth_showing(const struct change *change)
{
    const struct series *base = change->series[BASE], *changed = change->series[NEW];

    if (same_name(change->event, MEASURED_CUT_SHORT))
        return false;
    if (same_name(change->event, MEASURED_CALLS))
        return series_has_values(base) && series_has_values(changed) &&
               mean_calls(change, BASE) != mean_calls(change, NEW);
    return series_has_values(base) || series_has_values(changed);
}

/* The limit that is for any event holds only for one that is chosen, by -e or by default. */
static void add_change(const struct picker *picker, const char *event, bool is_chosen)
{
    struct comparison *comparison = picker->comparison;
    const struct match *match = picker->match;
    double limit = own_limit(&comparison->options, event);
    struct change change = {.region = match->name,
                            .event = event,
                            .sides = {match->sides[BASE], match->sides[NEW]},
                            .limit = isnan(limit) && is_chosen ? comparison->options.limit_percent
                                                               : limit};

    change.is_gated = picker->is_gated && !isnan(change.limit);

    for (enum side side = SIDES; side-- > BASE;) {
        const struct measured_region *region = picker->match->sides[side];
        enum doubt doubt = DOUBT_NONE;

        change.series[side] = measured_series(region, event);
        if (change.series[side])
            change.event = change.series[side]->event;
        if (!change.series[side])
            doubt = region ? DOUBT_NO_EVENT : DOUBT_NO_REGION;
        else if (picker->idle[side])
            doubt = DOUBT_NEVER_ENTERED;
        if (doubt) {
            change.doubt = doubt;
            change.doubted_side = side;
        }
    }
    if (!change.is_gated && !comparison->options.event_count && !is_worth_showing(&change))
        return;
    change.traits = traits_of(comparison, change.event);
    array_push(&comparison->changes, change);
}

static void add_every_event(const struct picker *picker, bool has_default)
{
    const struct measured_region *base = picker->match->sides[BASE];
    const struct measured_region *changed = picker->match->sides[NEW];
    const char *chosen = has_default && picker->is_gated
                             ? default_event(picker->comparison, base ? base : changed)
                             : NULL;

    for (size_t i = 0; base && i < base->series.count; i++)
        add_change(picker, base->series.items[i].event, base->series.items[i].event == chosen);
    for (size_t i = 0; changed && i < changed->series.count; i++)
        if (!measured_series(base, changed->series.items[i].event))
            add_change(picker, changed->series.items[i].event,
                       changed->series.items[i].event == chosen);
    if (chosen && !measured_series(base ? base : changed, chosen))
        add_change(picker, chosen, true);
}

static bool match_has(const struct match *match, const char *event)
{
    return measured_series(match->sides[BASE], event) || measured_series(match->sides[NEW], event);
}

/* `metrics` is the whole program's row in a cycle that has regions too, or NULL. An event belongs
 * to it or to them, and is not missing from the other. The region's rows begin at `first`. */
static void add_named_event(const struct picker *picker, const struct match *metrics, size_t first,
                            const char *event)
{
    const struct comparison *comparison = picker->comparison;
    bool is_metric = metrics && match_has(metrics, event);

    for (size_t i = first; i < comparison->changes.count; i++)
        if (same_name(comparison->changes.items[i].event, event))
            return;
    if (match_has(picker->match, event) || (picker->match != metrics && !is_metric))
        add_change(picker, event, true);
}

static void add_region(struct comparison *comparison, const struct match *match,
                       const struct match *metrics)
{
    const struct compare_options *options = &comparison->options;
    struct picker picker = {
        comparison,
        match,
        {is_idle(comparison, match->sides[BASE]), is_idle(comparison, match->sides[NEW])},
        options->has_limit && (match->is_named || (match->sides[BASE] && !match->is_removed))};
    size_t first = comparison->changes.count;

    if (!match->is_wanted && match != metrics)
        return;
    if (picker.idle[BASE] && (picker.idle[NEW] || !match->sides[NEW]) && !match->is_named &&
        (!picker.is_gated || options->ignores_idle)) {
        comparison->idle_count++;
        return;
    }
    if (!options->event_count && match->is_wanted)
        add_every_event(&picker, match != metrics || match->is_named);
    for (size_t i = 0; i < options->event_count; i++)
        add_named_event(&picker, metrics, first, options->events[i]);
    array_each (limit, &options->event_limits)
        add_named_event(&picker, metrics, first, limit->event);
}

static const struct match *find_metrics(const struct comparison *comparison,
                                        const match_list *matches)
{
    for (size_t i = 0; comparison->sets[BASE]->regions.count > 1 && i < matches->count; i++)
        if (same_name(matches->items[i].name, RESULT_WHOLE_PROGRAM))
            return &matches->items[i];
    return NULL;
}

bool comparison_select(struct comparison *comparison, struct error *err)
{
    const struct compare_options *options = &comparison->options;
    match_list matches = {0};
    bool ok = match_regions(comparison, &matches, err);

    for (size_t i = 0; ok && i < options->event_count; i++)
        ok = check_event(comparison, options->events[i], err);
    array_each (limit, &options->event_limits)
        ok = ok && check_event(comparison, limit->event, err);
    if (ok && options->has_limit)
        match_new_and_removed(comparison, &matches);

    const struct match *metrics = find_metrics(comparison, &matches);
    for (size_t i = 0; ok && i < matches.count; i++)
        add_region(comparison, &matches.items[i], metrics);
    array_free(&matches);
    return ok;
}
