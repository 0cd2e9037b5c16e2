/* A table of values, written with borders or as CSV. Cells are asked for when they are needed, so
 * a table of a million calls holds no text. */
#ifndef FNSTAT_OUTPUT_TABLES_TABLE_H
#define FNSTAT_OUTPUT_TABLES_TABLE_H

#include "output/tables.h"

enum unit { UNIT_COUNT, UNIT_EVENT_TIME, UNIT_WALL_TIME };

struct cell {
    const char *text; /* any bytes; NULL for a number */
    unsigned indent;  /* spaces before the text, but not in CSV */
    bool is_right_aligned;
    uint64_t number;
    enum unit unit;
    enum certainty certainty;
};

struct table {
    size_t row_count, column_count; /* row 0 is the header */
    struct cell (*cell_at)(const void *source, size_t row, size_t column);
    const void *source;
};

void table_write(const struct table *table, const struct report_options *options, FILE *out);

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

#endif
