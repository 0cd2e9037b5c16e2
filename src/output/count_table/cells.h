/* The values in a count's tables, and how each is spelled for people, CSV and perforator. */
#pragma once

#include "base/table.h"
#include "output/count_table.h"

enum unit { UNIT_COUNT, UNIT_EVENT_TIME, UNIT_WALL_TIME };

struct cell {
    const char *text; /* any bytes; NULL for a number */
    unsigned indent;  /* spaces before the text, but not in CSV */
    uint64_t number;
    enum unit unit;
    enum certainty certainty;
};

struct table table_for(const struct count_table_options *options, FILE *out);
void cell_add(struct table *table, struct cell cell, const struct count_table_options *options);

static inline enum unit event_unit(const struct result *result, size_t event)
{
    if (event + 1 == result->events.count)
        return UNIT_WALL_TIME;
    return result->events.items[event].is_time ? UNIT_EVENT_TIME : UNIT_COUNT;
}

static inline struct cell call_cell(const struct result *result, const struct result_call *call,
                                    size_t event)
{
    return (struct cell){.number = call->values[event].count,
                         .unit = event_unit(result, event),
                         .certainty = call->values[event].certainty};
}
