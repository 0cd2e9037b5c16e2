#include "output/cycle.h"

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
static int decimals_for(const struct column_spread *column)
{
    const struct spread *spread = &column->spread;
    int whole_digits = spread->max > 0 ? (int)floor(log10(spread->max)) + 1 : SIGNIFICANT_DIGITS;
    int decimals = MIN(MAX(SIGNIFICANT_DIGITS - whole_digits, 0), MOST_DECIMALS);

    return column->decimals ? decimals : MIN(decimals, spread->min < spread->max);
}

static struct line make_line(const struct column_spread *column)
{
    const struct spread *spread = &column->spread;
    int decimals = decimals_for(column), of_a_run = MIN(decimals, column->decimals);

    return (struct line){
        column->label,
        {text_format("%zu", spread->count), number_text(spread->min, of_a_run),
         number_text(spread->median, decimals), number_text(spread->mean, decimals),
         number_text(spread->max, of_a_run), number_text(spread->deviation, decimals),
         text_format("%zu", spread->outliers)},
    };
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

void cycle_write_summary(const struct cycle_summary *summary, FILE *out)
{
    line_list lines = {0};

    for (size_t i = 0; i < MIN(summary->columns.count, MOST_LINES); i++)
        array_push(&lines, make_line(&summary->columns.items[i]));

    size_t left_out = summary->columns.count - lines.count;
    fputc('\n', out);
    if (summary->side)
        fprintf(out, "%s: %s\n", summary->side, summary->command);
    write_lines(&lines, out);
    if (left_out)
        fprintf(out, "and %zu more, which are in the TSV\n", left_out);
    array_each (line, &lines)
        for (size_t i = 0; i < FIELDS; i++)
            free(line->fields[i]);
    array_free(&lines);
}
