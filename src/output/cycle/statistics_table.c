/* The summary: a line for each column that has numbers, in the TSV's own units. */
#include "rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MOST_LINES = 50, WIDEST_LABEL = 60, SIGNIFICANT_DIGITS = 5, MOST_DECIMALS = 9 };
enum { FIELDS = 7 };

static const char *const titles[FIELDS] = {"n",   "min",       "median",  "mean",
                                           "max", "deviation", "outliers"};

struct line {
    const char *label;
    char *fields[FIELDS];
};
typedef ARRAY(struct line) line_list;

static char *number_text(double value, int decimals)
{
    return isfinite(value) ? text_format("%.*f", decimals, value) : text_copy("n/a");
}

/* The same in all of a line, so that its numbers can be compared at a glance. */
static int decimals_for(const struct column *column, const struct spread *spread)
{
    int whole_digits = spread->max > 0 ? (int)floor(log10(spread->max)) + 1 : SIGNIFICANT_DIGITS;
    int decimals = MIN(MAX(SIGNIFICANT_DIGITS - whole_digits, 0), MOST_DECIMALS);

    return column->decimals ? decimals : MIN(decimals, spread->min < spread->max);
}

static struct line make_line(const struct column *column, const struct spread *spread)
{
    int decimals = decimals_for(column, spread), of_a_run = MIN(decimals, column->decimals);

    return (struct line){
        column->label,
        {text_format("%zu", spread->count), number_text(spread->min, of_a_run),
         number_text(spread->median, decimals), number_text(spread->mean, decimals),
         number_text(spread->max, of_a_run), number_text(spread->deviation, decimals),
         text_format("%zu", spread->outliers)},
    };
}

/* Returns how many found no room. */
static size_t gather_lines(const struct rows *rows, const struct measurements *set,
                           line_list *lines)
{
    size_t left_out = 0;

    array_each (column, &rows->columns) {
        if (column->is_void || column->kind > COLUMN_TOTAL)
            continue;
        const struct series *series =
            measured_series(measurements_find(set, column->region), column->event);
        struct spread spread = spread_of(series->totals.items, series->totals.count);
        if (spread.count && lines->count == MOST_LINES)
            left_out++;
        else if (spread.count)
            array_push(lines, make_line(column, &spread));
    }
    return left_out;
}

static void write_lines(const line_list *lines, FILE *out)
{
    int label_width = 0, widths[FIELDS];

    array_each (line, lines)
        label_width = MAX(label_width, (int)MIN(strlen(line->label), WIDEST_LABEL));
    fprintf(out, "%*s", label_width, "");
    for (size_t i = 0; i < FIELDS; i++) {
        widths[i] = (int)strlen(titles[i]);
        array_each (line, lines)
            widths[i] = MAX(widths[i], (int)strlen(line->fields[i]));
        fprintf(out, "  %*s", widths[i], titles[i]);
    }
    fputc('\n', out);
    array_each (line, lines) {
        fprintf(out, "%-*s", label_width, line->label);
        for (size_t i = 0; i < FIELDS; i++)
            fprintf(out, "  %*s", widths[i], line->fields[i]);
        fputc('\n', out);
    }
}

static void summarise_side(const struct rows *rows, enum side side, FILE *out)
{
    line_list lines = {0};
    size_t left_out = gather_lines(rows, &rows->sets[side], &lines);

    if (!lines.count)
        return;
    fputc('\n', out);
    if (side_count(rows->request) > 1)
        fprintf(out, "%s: %s\n", side_name(side), rows->sets[side].name);
    write_lines(&lines, out);
    if (left_out)
        fprintf(out, "and %zu more, which are in the TSV\n", left_out);
    array_each (line, &lines)
        for (size_t i = 0; i < FIELDS; i++)
            free(line->fields[i]);
    array_free(&lines);
}

void rows_summarise(const struct rows *rows, FILE *out)
{
    for (enum side side = 0; rows->rounds && side < side_count(rows->request); side++)
        summarise_side(rows, side, out);
}
