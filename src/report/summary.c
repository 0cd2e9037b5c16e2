/* The table at the end: which lines it has, and in what order. */
#include "columns.h"

#include <stdlib.h>
#include <string.h>

struct summary {
    const struct result *result;
    column_list columns;
    ARRAY(struct line) lines;
    const struct column *sort_key; /* NULL for the order of finishing */
    bool reverse_sort;
};

static void list_lines(struct summary *summary, const struct report_options *options)
{
    const struct result *result = summary->result;

    if (options->rows == REPORT_CALLS) {
        array_each (call, &result->calls) {
            array_push(&summary->lines,
                       (struct line){.row = &result->regions.items[call->region], .call = call});
        }
        return;
    }

    const result_rows *rows = options->rows == REPORT_THREADS ? &result->threads : &result->regions;
    size_t lines_per_row = options->stats ? result->events.count : 1;
    for (size_t i = 0; i < rows->count; i++)
        for (size_t event = 0; event < lines_per_row; event++)
            array_push(&summary->lines, (struct line){.row = &rows->items[i], .event = event});
}

static int compare_finishing(const struct line *a, const struct line *b)
{
    if (a->call)
        return COMPARE(a->call, b->call);
    if (a->row->finish_rank != b->row->finish_rank)
        return COMPARE(a->row->finish_rank, b->row->finish_rank);
    return a->row != b->row ? COMPARE(a->row, b->row) : COMPARE(a->event, b->event);
}

/* Numbers go largest first and names from A to Z. What is missing is last either way. */
static int compare_cells(struct cell a, struct cell b, bool reverse)
{
    if (a.certainty == VALUE_MISSING || b.certainty == VALUE_MISSING)
        return COMPARE(a.certainty == VALUE_MISSING, b.certainty == VALUE_MISSING);

    int order = a.text && b.text ? strcmp(a.text, b.text) : COMPARE(b.number, a.number);
    return reverse ? COMPARE(0, order) : order;
}

static int compare_lines(const void *a, const void *b, void *context)
{
    const struct summary *summary = context;
    int order = 0;

    if (summary->sort_key)
        order = compare_cells(column_cell(summary->result, summary->sort_key, a),
                              column_cell(summary->result, summary->sort_key, b),
                              summary->reverse_sort);
    return order ? order : compare_finishing(a, b);
}

static const struct column *first_counted_event(struct summary *summary, column_list *columns)
{
    array_each (column, columns) {
        if (column->field != FIELD_COUNT)
            continue;
        array_each (line, &summary->lines)
            if (column_cell(summary->result, column, line).certainty != VALUE_MISSING)
                return column;
    }
    return NULL;
}

static void sort_lines(struct summary *summary, const struct report_options *options)
{
    column_list keys = columns_to_sort_by(summary->result, options);

    if (!options->no_sort)
        summary->sort_key = options->sort_key ? column_named(&keys, options->sort_key)
                                              : first_counted_event(summary, &keys);
    summary->reverse_sort = options->reverse_sort;
    if (summary->lines.items)
        qsort_r(summary->lines.items, summary->lines.count, sizeof(struct line), compare_lines,
                summary);
    summary->sort_key = NULL;
    array_free(&keys);
}

static struct cell cell_at(const void *source, size_t row, size_t column_index)
{
    const struct summary *summary = source;
    const struct column *column = &summary->columns.items[column_index];

    if (row == 0)
        return (struct cell){.text = column->name};
    return column_cell(summary->result, column, &summary->lines.items[row - 1]);
}

void report_summary(const struct result *result, const struct report_options *options, FILE *out)
{
    struct summary summary = {.result = result, .columns = columns_shown(result, options)};

    list_lines(&summary, options);
    sort_lines(&summary, options);

    struct table table = {1 + summary.lines.count, summary.columns.count, cell_at, &summary};
    table_write(&table, options, out);
    array_free(&summary.lines);
    array_free(&summary.columns);
}
