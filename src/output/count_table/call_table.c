/* The table that follows each call. */
#include "table.h"

#include <stdlib.h>

struct call_table {
    const struct result *result;
    const struct result_call *call;
    char *heading;
};

static struct cell cell_at(const void *source, size_t row, size_t column)
{
    const struct call_table *table = source;

    if (row == 0)
        return (struct cell){.text = column == 0 ? "Event" : table->heading};
    if (column == 0)
        return (struct cell){.text = table->result->events.items[row - 1].name};
    return call_cell(table->result, table->call, row - 1);
}

void report_call(const struct result *result, const char *region, const struct result_call *call,
                 const struct report_options *options, FILE *out)
{
    struct call_table source = {result, call, text_format("Count (%s)", region)};
    struct table table = {1 + result->events.count, 2, cell_at, &source};

    table_write(&table, options, out);
    free(source.heading);
}
