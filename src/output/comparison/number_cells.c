#include "number_cells.h"

#include <math.h>
#include <string.h>

enum { NUMBER_SIZE = 48 };

/* As %.*f would, which takes several times as long. Returns the end. */
static char *put_fixed(char *at, double value, int places)
{
    static const double scales[] = {1, 10, 100, 1e3, 1e4, 1e5, 1e6};
    char digits[NUMBER_SIZE];
    int count = 0;

    if (value * scales[places] >= 1e19)
        return at + snprintf(at, NUMBER_SIZE / 2, "%.4g", value);
    for (uint64_t left = (uint64_t)round(value * scales[places]); left || count <= places;
         left /= 10)
        digits[count++] = (char)('0' + left % 10);
    while (count > 0) {
        if (count == places)
            *at++ = '.';
        *at++ = digits[--count];
    }
    *at = '\0';
    return at;
}

static int places_for_four_digits(double value)
{
    int places = 0;

    for (; value > 0 && value < 1000 && places < 6; places++)
        value *= 10;
    return places;
}

static void add_amount(struct table *table, const char *prefix, double value, double nanoseconds)
{
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    char text[NUMBER_SIZE];
    size_t unit = 0;

    if (nanoseconds > 0)
        for (value *= nanoseconds; value >= 1000 && unit + 1 < COUNT_OF(units); unit++)
            value /= 1000;

    bool is_whole = unit == 0 && value == floor(value);
    char *end =
        put_fixed(stpcpy(text, prefix), value, is_whole ? 0 : places_for_four_digits(value));
    stpcpy(end, nanoseconds > 0 && value > 0 ? units[unit] : "");
    table_add(table, text);
}

void add_value_cell(struct table *table, double value, double nanoseconds, bool is_estimated)
{
    if (isnan(value))
        table_add(table, "n/a");
    else
        add_amount(table, is_estimated ? "~" : "", value, nanoseconds);
}

void add_time_change_cell(struct table *table, double nanoseconds)
{
    add_amount(table, nanoseconds > 0 ? "+" : nanoseconds < 0 ? "-" : "", fabs(nanoseconds), 1);
}

void add_share_cell(struct table *table, double percent)
{
    char text[NUMBER_SIZE];

    stpcpy(put_fixed(text, percent, 1), "%");
    table_add(table, text);
}

/* A change that is not zero keeps its sign, and more places if it needs them. */
static char *put_percent(char *at, double percent)
{
    double size = fabs(percent);

    if (percent == 0)
        return stpcpy(at, "0%");
    *at++ = percent < 0 ? '-' : '+';
    if (isinf(percent))
        return stpcpy(at, "inf");
    return stpcpy(put_fixed(at, size, size >= 100 ? 0 : size >= 0.01 ? 2 : 4), "%");
}

void add_percent_cell(struct table *table, double percent)
{
    char text[NUMBER_SIZE] = "n/a";

    if (!isnan(percent))
        put_percent(text, percent);
    table_add(table, text);
}

void add_interval_cell(struct table *table, double low_percent, double high_percent)
{
    char text[2 * NUMBER_SIZE] = "n/a";

    if (!isnan(low_percent))
        put_percent(stpcpy(put_percent(text, low_percent), " to "), high_percent);
    table_add(table, text);
}
