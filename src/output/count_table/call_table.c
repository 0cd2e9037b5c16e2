/* The table that follows each call. */
#include "cells.h"

#include <stdlib.h>

void count_table_write_call(const struct result *result, const char *region,
                            const struct result_call *call,
                            const struct count_table_options *options, FILE *out)
{
    struct table table = table_for(options, out);
    char *title = text_format("Count (%s)", region);

    table_add_column(&table, "Event", ALIGN_LEFT);
    table_add_column(&table, title, ALIGN_LEFT);
    for (size_t event; table_next_row(&table, result->events.count, &event);) {
        table_add(&table, result->events.items[event].name);
        cell_add(&table, call_cell(result, call, event), options);
    }
    free(title);
}
