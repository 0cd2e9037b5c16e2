#include "output/cycle.h"

#include "base/table.h"

#include <math.h>
#include <sys/param.h>

enum { MOST_LINES = 50, WIDEST_LABEL = 60, SIGNIFICANT_DIGITS = 5, MOST_DECIMALS = 9 };

static char *number_text(double value, int decimals)
{
    return isfinite(value) ? text_format("%.*f", decimals, value) : text_copy("n/a");
}

/* The same in all of a line, so that its numbers can be compared at a glance. */
static int decimals_for(const struct column_statistics *column)
{
    const struct summary_statistics *stats = &column->stats;
    int whole_digits = stats->max > 0 ? (int)floor(log10(stats->max)) + 1 : SIGNIFICANT_DIGITS;
    int decimals = MIN(MAX(SIGNIFICANT_DIGITS - whole_digits, 0), MOST_DECIMALS);

    return column->decimals ? decimals : MIN(decimals, stats->min < stats->max);
}

static void add_row(struct table *table, const struct column_statistics *column)
{
    const struct summary_statistics *stats = &column->stats;
    int decimals = decimals_for(column), of_a_run = MIN(decimals, column->decimals);

    table_add(table, column->label);
    table_add_and_free(table, text_format("%zu", stats->count));
    table_add_and_free(table, number_text(stats->min, of_a_run));
    table_add_and_free(table, number_text(stats->median, decimals));
    table_add_and_free(table, number_text(stats->mean, decimals));
    table_add_and_free(table, number_text(stats->max, of_a_run));
    table_add_and_free(table, number_text(stats->deviation, decimals));
    table_add_and_free(table, text_format("%zu", stats->outliers));
}

void cycle_write_summary(const struct cycle_summary *summary, FILE *out)
{
    static const char *const titles[] = {"n",   "min",       "median",  "mean",
                                         "max", "deviation", "outliers"};
    struct table table = {out, TABLE_PLAIN, .widest_column = WIDEST_LABEL};
    size_t count = MIN(summary->columns.count, MOST_LINES);

    fputc('\n', out);
    if (summary->side)
        fprintf(out, "%s: %s\n", summary->side, summary->command);
    table_add_column(&table, "", ALIGN_LEFT);
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_add_column(&table, titles[i], ALIGN_RIGHT);
    for (size_t row; table_next_row(&table, count, &row);)
        add_row(&table, &summary->columns.items[row]);
    if (count < summary->columns.count)
        fprintf(out, "and %zu more, which are in the TSV\n", summary->columns.count - count);
}
