/* Which regions and events a comparison has, and which of them are gated. */
#include "comparison.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One region in both sets. Either may be NULL. */
struct match {
    const struct measured_region *sides[SIDES];
    const char *name;
    bool is_wanted, is_named; /* by -r at all, and in full */
};
typedef ARRAY(struct match) match_list;

/* ---- Regions ---- */

static uint64_t hash_without_case(const char *name)
{
    char *lower = text_copy(name);

    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);

    uint64_t hash = text_hash(lower);
    free(lower);
    return hash;
}

/* A region that only the new set has may be one of the base's, in another letter case. */
static void match_new_regions(const struct comparison *comparison, match_list *matches)
{
    struct map unmatched = {0}; /* indexes; NO_INDEX - 1 where several differ only in case */

    for (size_t i = 0; i < matches->count; i++) {
        if (matches->items[i].sides[NEW])
            continue;
        uint64_t key = hash_without_case(matches->items[i].name);
        map_put_index(&unmatched, key, map_get(&unmatched, key) ? NO_INDEX - 1 : i);
    }
    array_each (region, &comparison->sets[NEW]->regions) {
        const char *name = (*region)->name;
        if (measurements_find(comparison->sets[BASE], name))
            continue;

        uint64_t key = hash_without_case(name);
        uint32_t index = map_get_index(&unmatched, key);
        map_remove(&unmatched, key);
        if (index < matches->count && same_name(matches->items[index].name, name))
            matches->items[index].sides[NEW] = *region;
        else
            array_push(matches, (struct match){.sides[NEW] = *region, .name = name});
    }
    map_free(&unmatched);
}

static match_list match_regions(const struct comparison *comparison)
{
    match_list matches = {0};

    array_each (region, &comparison->sets[BASE]->regions) {
        const char *name = (*region)->name;
        array_push(&matches, (struct match){
                                 .sides = {*region, measurements_find(comparison->sets[NEW], name)},
                                 .name = name,
                             });
    }
    match_new_regions(comparison, &matches);
    return matches;
}

static bool want_named(match_list *matches, const char *name,
                       int (*compare_names)(const char *a, const char *b))
{
    bool found = false;

    array_each (match, matches)
        if (compare_names(match->name, name) == 0)
            found = match->is_wanted = match->is_named = true;
    return found;
}

static bool want_region(match_list *matches, const char *pattern, struct error *err)
{
    struct nearest nearest = {.wanted = pattern};
    bool found = false;

    if (want_named(matches, pattern, strcmp) || want_named(matches, pattern, strcasecmp))
        return true;
    array_each (match, matches)
        if (fnmatch(pattern, match->name, 0) == 0)
            found = match->is_wanted = true;
    if (found)
        return true;
    error_set(err, "the region '%.200s' is missing from both sides", pattern);
    array_each (match, matches)
        nearest_offer(&nearest, match->name);
    nearest_suggest(&nearest, err);
    return false;
}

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

static bool has_values(const struct series *series)
{
    for (size_t i = 0; series && i < series->totals.count; i++)
        if (!isnan(series->totals.items[i]))
            return true;
    return false;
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
        if (traits->is_instructions && !has_values(instructions))
            instructions = series;
        if (traits->is_wall_time && !has_values(time))
            time = series;
    }
    if (instructions && (has_values(instructions) || !has_values(time)))
        return instructions->event;
    return time ? time->event : RESULT_TIME_EVENT;
}

/* Where calls were not recorded, no instruction and no time means no call. */
static bool is_idle(struct comparison *comparison, const struct measured_region *region)
{
    const struct series *sign = measured_series(region, MEASURED_CALLS);

    if (region && !has_values(sign))
        sign = measured_series(region, default_event(comparison, region));
    return sign && is_all_zero(sign);
}

/* ---- Rows ---- */

struct picker {
    struct comparison *comparison;
    const struct match *match;
    bool idle[SIDES];
};

static bool have_same_mean(const struct series *a, const struct series *b)
{
    return a->totals.count && b->totals.count &&
           runs_mean((struct runs){a->totals.items, a->totals.count}) ==
               runs_mean((struct runs){b->totals.items, b->totals.count});
}

static bool is_worth_showing(const struct change *change)
{
    const struct series *base = change->series[BASE], *changed = change->series[NEW];

    if (same_name(change->event, MEASURED_CALLS))
        return has_values(base) && has_values(changed) && !have_same_mean(base, changed);
    return has_values(base) || has_values(changed);
}

static void add_change(const struct picker *picker, const char *event, bool is_gated)
{
    struct comparison *comparison = picker->comparison;
    struct change change = {.region = picker->match->name, .event = event, .is_gated = is_gated};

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
    if (!is_gated && !comparison->options.event_count && !is_worth_showing(&change))
        return;
    change.traits = traits_of(comparison, change.event);
    array_push(&comparison->changes, change);
}

static void add_every_event(const struct picker *picker, bool is_gated)
{
    const struct measured_region *base = picker->match->sides[BASE];
    const struct measured_region *changed = picker->match->sides[NEW];
    const char *gated = is_gated ? default_event(picker->comparison, base ? base : changed) : NULL;

    for (size_t i = 0; base && i < base->series.count; i++)
        add_change(picker, base->series.items[i].event, base->series.items[i].event == gated);
    for (size_t i = 0; changed && i < changed->series.count; i++)
        if (!measured_series(base, changed->series.items[i].event))
            add_change(picker, changed->series.items[i].event,
                       changed->series.items[i].event == gated);
    if (gated && !measured_series(base ? base : changed, gated))
        add_change(picker, gated, true);
}

static bool match_has(const struct match *match, const char *event)
{
    return measured_series(match->sides[BASE], event) || measured_series(match->sides[NEW], event);
}

static bool is_repeated(const struct compare_options *options, size_t event)
{
    for (size_t earlier = 0; earlier < event; earlier++)
        if (same_name(options->events[earlier], options->events[event]))
            return true;
    return false;
}

/* `metrics` is the whole program's row in a cycle that has regions too, or NULL. An event belongs
 * to it or to them, and is not missing from the other. */
static void add_region(struct comparison *comparison, const struct match *match,
                       const struct match *metrics)
{
    const struct compare_options *options = &comparison->options;
    struct picker picker = {
        comparison,
        match,
        {is_idle(comparison, match->sides[BASE]), is_idle(comparison, match->sides[NEW])}};
    bool is_wanted = match->is_wanted || !options->region_count;
    bool is_gated = options->has_limit && (match->sides[BASE] || match->is_named);

    if (!is_wanted && match != metrics)
        return;
    if (picker.idle[BASE] && (picker.idle[NEW] || !match->sides[NEW]) && !match->is_named &&
        (!is_gated || options->ignores_idle)) {
        comparison->idle_count++;
        return;
    }
    if (!options->event_count && is_wanted)
        add_every_event(&picker, is_gated && (match != metrics || match->is_named));
    for (size_t i = 0; i < options->event_count; i++) {
        bool is_metric = metrics && match_has(metrics, options->events[i]);
        bool belongs = match_has(match, options->events[i]) || (match != metrics && !is_metric);
        if (belongs && !is_repeated(options, i))
            add_change(&picker, options->events[i], is_gated);
    }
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
    match_list matches = match_regions(comparison);
    const struct match *metrics = find_metrics(comparison, &matches);
    bool ok = true;

    for (size_t i = 0; ok && i < options->region_count; i++)
        ok = want_region(&matches, options->regions[i], err);
    for (size_t i = 0; ok && i < options->event_count; i++)
        ok = check_event(comparison, options->events[i], err);
    for (size_t i = 0; ok && i < matches.count; i++)
        add_region(comparison, &matches.items[i], metrics);
    array_free(&matches);
    return ok;
}
