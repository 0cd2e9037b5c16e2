/* A set of measurements, and finding things in it. */
#include "compare/measurements.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

uint64_t name_hash(const char *name)
{
    char *lower = text_copy(name);

    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);

    uint64_t hash = text_hash(lower);
    free(lower);
    return hash;
}

/* Leaves `key` at the region's place in the map, or at a free one. */
static struct measured_region *look_up(const struct measurements *set, const char *name,
                                       uint64_t *key)
{
    struct measured_region *region;

    *key = text_hash(name);
    while ((region = map_get(&set->by_name, *key)) && strcmp(region->name, name) != 0)
        ++*key;
    return region;
}

const struct measured_region *measurements_find(const struct measurements *set, const char *region)
{
    uint64_t key;

    return look_up(set, region, &key);
}

struct measured_region *measurements_region(struct measurements *set, const char *name)
{
    uint64_t key;
    struct measured_region *region = look_up(set, name, &key);

    if (region)
        return region;
    region = must_alloc(1, sizeof *region);
    region->name = text_copy(name);
    /* Regions mostly have the same events. */
    region->series.capacity = set->events.count;
    region->series.items = must_resize(NULL, set->events.count, sizeof *region->series.items);
    map_put(&set->by_name, key, region);
    array_push(&set->regions, region);
    return region;
}

const char *measurements_event(struct measurements *set, const char *name)
{
    array_each (event, &set->events)
        if (same_name(*event, name))
            return *event;
    array_push(&set->events, text_copy(name));
    return set->events.items[set->events.count - 1];
}

struct series *measured_series_for(struct measured_region *region, const char *event)
{
    array_each (series, &region->series)
        if (series->event == event)
            return series;
    array_push(&region->series, (struct series){.event = event});
    return &region->series.items[region->series.count - 1];
}

struct series *measurements_series(struct measurements *set, const char *region, const char *event)
{
    const char *kept = measurements_event(set, event);

    return measured_series_for(measurements_region(set, region), kept);
}

const struct series *measured_series(const struct measured_region *region, const char *event)
{
    for (size_t i = 0; region && i < region->series.count; i++)
        if (same_name(region->series.items[i].event, event))
            return &region->series.items[i];
    return NULL;
}

bool series_has_values(const struct series *series)
{
    for (size_t i = 0; series && i < series->totals.count; i++)
        if (!isnan(series->totals.items[i]))
            return true;
    return false;
}

/* A first value lies in a pool, and its array has no capacity of its own. */
void measurements_add_value(struct measurements *set, run_values *values, double value)
{
    enum { POOL_SIZE = 256 };

    if (values->count) {
        if (!values->capacity) {
            values->items = must_copy(values->items, 1, sizeof value);
            values->capacity = 1;
        }
        array_push(values, value);
        return;
    }
    if (!set->pool_room) {
        array_push(&set->pools, must_resize(NULL, POOL_SIZE, sizeof value));
        set->pool_room = POOL_SIZE;
    }
    *values = (run_values){&set->pools.items[set->pools.count - 1][--set->pool_room], .count = 1};
    values->items[0] = value;
}

void measurements_add_metric(struct measurements *set, const struct metric_value *value)
{
    struct series *series = measurements_series(set, RESULT_WHOLE_PROGRAM, value->metric->name);
    bool is_missing = value->certainty == VALUE_MISSING;

    measurements_add_value(set, &series->totals, is_missing ? NAN : value->value);
    series->is_estimated |= value->certainty == VALUE_ESTIMATED;
    if (is_missing && !series->reason)
        series->reason = text_copy(value->reason);
}

static void free_region(struct measured_region *region)
{
    array_each (series, &region->series) {
        if (series->totals.capacity)
            free(series->totals.items);
        if (series->selves.capacity)
            free(series->selves.items);
        free(series->reason);
    }
    array_free(&region->series);
    free(region->name);
    free(region);
}

void measurements_free(struct measurements *set)
{
    array_each (region, &set->regions)
        free_region(*region);
    for (enum fact fact = 0; fact < FACTS; fact++)
        free(set->facts[fact]);
    array_free(&set->regions);
    text_list_free(&set->events);
    array_each (pool, &set->pools)
        free(*pool);
    array_free(&set->pools);
    map_free(&set->by_name);
    free(set->name);
    *set = (struct measurements){0};
}
