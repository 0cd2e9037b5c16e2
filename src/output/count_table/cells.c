#include "cells.h"

#include <string.h>

/* `value` / `scale`, which is a power of ten, with no trailing zeros. */
static char *put_decimal(char *at, uint64_t value, uint64_t scale, const char *unit)
{
    at = text_put_number(at, value / scale);
    if (value % scale)
        *at++ = '.';
    while (value %= scale) {
        scale /= 10;
        *at++ = (char)('0' + value / scale);
    }
    return stpcpy(at, unit);
}

/* As Go writes a duration. */
static char *put_time(char *at, uint64_t ns)
{
    const uint64_t minute = SECONDS(60), hour = 60 * minute;

    if (ns < MICROSECONDS(1))
        return put_decimal(at, ns, 1, ns ? "ns" : "s");
    if (ns < MILLISECONDS(1))
        return put_decimal(at, ns, MICROSECONDS(1), "µs");
    if (ns < SECONDS(1))
        return put_decimal(at, ns, MILLISECONDS(1), "ms");
    if (ns >= hour)
        at = put_decimal(at, ns / hour, 1, "h");
    if (ns >= minute)
        at = put_decimal(at, ns % hour / minute, 1, "m");
    return put_decimal(at, ns % minute, SECONDS(1), "s");
}

struct table table_for(const struct count_table_options *options, FILE *out)
{
    return (struct table){out, .style = options->csv ? TABLE_CSV : TABLE_BORDERS};
}

static void add_number(struct table *table, struct cell cell,
                       const struct count_table_options *options)
{
    bool is_for_reading = !options->csv && !options->as_perforator;
    bool shows_unit = is_for_reading ? cell.unit != UNIT_COUNT
                                     : options->as_perforator && cell.unit == UNIT_WALL_TIME;
    char text[sizeof "~5124095h59m59.999999999s"] = "~";
    char *after_mark = text + (is_for_reading && cell.certainty == VALUE_ESTIMATED);

    (shows_unit ? put_time : text_put_number)(after_mark, cell.number);
    table_add(table, text);
}

void cell_add(struct table *table, struct cell cell, const struct count_table_options *options)
{
    if (cell.certainty == VALUE_MISSING)
        table_add(table, "n/a");
    else if (!cell.text)
        add_number(table, cell, options);
    else if (cell.indent && !options->csv)
        table_add_and_free(table, text_format("%*s%s", (int)cell.indent, "", cell.text));
    else
        table_add(table, cell.text);
}
