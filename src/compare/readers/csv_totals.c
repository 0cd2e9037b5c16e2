/* The row of totals that a spreadsheet adds. A function may be called `total` or `sum` too, so the
 * name alone decides nothing: the row must hold the sums of the others. */
#include "csv.h"

#include <math.h>
#include <string.h>

bool csv_cell_means_total(const char *cell)
{
    static const char *const words[] = {
        "",       "total",          "totals", "grand total", "sum",           "summe",
        "gesamt", "gesamtergebnis", "somme",  "suma",        "total général", "total general",
        "totale", "totaal",         "all"};
    size_t length = strcspn(cell, ":");

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (length == strlen(words[i]) && strncasecmp(cell, words[i], length) == 0 &&
            (!cell[length] || !cell[length + 1]))
            return true;
    return false;
}

static struct number number_at(const struct csv *csv, size_t row, size_t column)
{
    struct number number;
    struct error ignored; /* the reader tells of it, if the cell matters */

    if (!csv_read_number(csv, row, column, NUMBER_NANOSECONDS, &number, &ignored))
        number.value = NAN;
    return number;
}

static bool is_sum_of_others(const struct csv *csv, size_t row, size_t column, struct number total)
{
    for (size_t other = 0; other < csv->lines.count; other++) {
        struct number part = number_at(csv, other, column);

        if (other != row && !isnan(part.value)) {
            total.value -= part.value;
            total.rounding += part.rounding;
        }
    }
    return fabs(total.value) <= total.rounding;
}

static bool holds_sums(const struct csv *csv, size_t row)
{
    bool has_amount = false;

    for (size_t column = 0; column < csv->header.count; column++) {
        struct number total = number_at(csv, row, column);

        if (isnan(total.value))
            continue;
        if (!is_sum_of_others(csv, row, column, total))
            return false;
        has_amount |= total.value > 0;
    }
    return has_amount;
}

void csv_drop_totals(struct csv *csv, size_t name_column)
{
    size_t ends[] = {csv->lines.count - 1, 0}; /* sorting by size puts it first */

    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (csv_cell_means_total(csv_cell(csv, ends[i], name_column)) && holds_sums(csv, ends[i])) {
            csv_drop_row(csv, ends[i]);
            return;
        }
    }
}
