/* The table at the end: which lines it has, and in what order. */
#include "columns.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct summary {
    const struct result *result;
    const struct count_table_options *options;
    column_list columns, keys;
    ARRAY(struct line) lines;
    const struct column *sort_key; /* NULL for the order of finishing */
    size_t idle_count, cut_count;  /* of what is left out: regions, and lines */
};

/* ---- Which lines ---- */

static struct line line_of_node(const struct result *result, uint32_t node)
{
    return (struct line){.row = &result->regions.items[result->tree.nodes.items[node].label],
                         .node = &result->node_counts.items[node],
                         .depth = result->tree.nodes.items[node].depth};
}

static bool is_idle(const struct result *result, const struct result_row *row)
{
    return !row->is_missing && row->calls == 0 && row->cells[result->events.count - 1].total == 0;
}

static void list_rows(struct summary *summary, const result_rows *rows)
{
    const struct count_table_options *options = summary->options;
    bool hides_idle = options->all_functions && !options->csv && options->rows == ROWS_OF_REGIONS;
    size_t lines_per_row = options->stats ? summary->result->events.count : 1;
    struct map named = {0};

    for (size_t i = 0; i < options->named_count; i++)
        map_put(&named, text_hash(options->named[i]), &named);
    array_each (row, rows) {
        if (hides_idle && is_idle(summary->result, row) && !map_get(&named, text_hash(row->name))) {
            summary->idle_count++;
            continue;
        }
        for (uint32_t event = 0; event < lines_per_row; event++)
            array_push(&summary->lines, (struct line){.row = row, .event = event});
    }
    map_free(&named);
}

static void list_lines(struct summary *summary)
{
    const struct result *result = summary->result;
    enum summary_rows rows = summary->options->rows;

    if (rows == ROWS_OF_CALLS) {
        array_each (call, &result->calls) {
            array_push(&summary->lines,
                       (struct line){.row = &result->regions.items[call->region], .call = call});
        }
    } else if (rows == ROWS_OF_TREE) {
        for (uint32_t node = 0; node < result->tree.nodes.count; node++)
            array_push(&summary->lines, line_of_node(result, node));
    } else {
        list_rows(summary, rows == ROWS_OF_THREADS ? &result->threads : &result->regions);
    }
}

/* ---- Their order ---- */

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

static int compare_keys(const struct summary *summary, const struct line *a, const struct line *b)
{
    if (!summary->sort_key)
        return 0;
    return compare_cells(column_cell(summary->result, summary->sort_key, a),
                         column_cell(summary->result, summary->sort_key, b),
                         summary->options->reverse_sort);
}

static int compare_lines(const void *a, const void *b, void *summary)
{
    int order = compare_keys(summary, a, b);

    return order ? order : compare_finishing(a, b);
}

static int compare_nodes(uint32_t a, uint32_t b, const void *context)
{
    const struct summary *summary = context;
    struct line left = line_of_node(summary->result, a), right = line_of_node(summary->result, b);

    return compare_keys(summary, &left, &right);
}

static bool was_counted(const struct summary *summary, const struct column *column)
{
    array_each (line, &summary->lines)
        if (column && column_cell(summary->result, column, line).certainty != VALUE_MISSING)
            return true;
    return false;
}

/* Its time, or where there is none, as under --exact, the first event that was counted. */
static const struct column *time_or_event(const struct summary *summary, const char *time,
                                          enum field field)
{
    const struct column *key = time ? column_named(&summary->keys, time) : NULL;

    if (was_counted(summary, key))
        return key;
    array_each (column, &summary->keys)
        if (column->field == field && was_counted(summary, column))
            return column;
    return NULL;
}

static const struct column *choose_sort_key(const struct summary *summary)
{
    static const char self_time[] = "self-" RESULT_TIME_EVENT;
    const struct count_table_options *options = summary->options;

    if (options->no_sort)
        return NULL;
    if (options->sort_key)
        return column_named(&summary->keys, options->sort_key);
    if (options->rows == ROWS_OF_TREE)
        return time_or_event(summary, RESULT_TIME_EVENT, FIELD_COUNT);
    if (column_named(&summary->keys, self_time))
        return time_or_event(summary, self_time, FIELD_SELF_COUNT);
    return time_or_event(summary, NULL, FIELD_COUNT);
}

static void sort_lines(struct summary *summary)
{
    const struct result *result = summary->result;

    summary->sort_key = choose_sort_key(summary);
    if (!summary->lines.items)
        return;
    if (summary->options->rows != ROWS_OF_TREE) {
        qsort_r(summary->lines.items, summary->lines.count, sizeof(struct line), compare_lines,
                summary);
        return;
    }

    uint32_t *order = call_tree_order(&result->tree, compare_nodes, summary);
    for (size_t i = 0; i < summary->lines.count; i++)
        summary->lines.items[i] = line_of_node(result, order[i]);
    free(order);
}

/* ---- Shortening ---- */

struct weighed_line {
    uint64_t weight;
    size_t line;
};

static int compare_heaviest_first(const void *a, const void *b)
{
    const struct weighed_line *left = a, *right = b;

    return left->weight != right->weight ? COMPARE(right->weight, left->weight)
                                         : COMPARE(left->line, right->line);
}

static int compare_first_line_first(const void *a, const void *b)
{
    return COMPARE(((const struct weighed_line *)a)->line, ((const struct weighed_line *)b)->line);
}

/* A tree's first lines may all be under one node, so it keeps its heaviest instead. No node weighs
 * more than its parent, and so none is kept without it. */
static void move_heaviest_nodes_first(struct summary *summary, size_t count)
{
    const struct result *result = summary->result;
    const struct column *key = summary->sort_key;
    bool is_by_event = key && (key->field == FIELD_COUNT || key->field == FIELD_SELF_COUNT);
    size_t event = is_by_event ? key->event : result->events.count - 1;
    struct line *lines = summary->lines.items;
    struct weighed_line *weighed = must_alloc(summary->lines.count, sizeof *weighed);
    uint64_t *weight_at_depth = must_alloc(summary->lines.count, sizeof *weight_at_depth);

    for (size_t i = 0; i < summary->lines.count; i++) {
        uint32_t depth = lines[i].depth;
        uint64_t ceiling = depth ? weight_at_depth[depth - 1] : UINT64_MAX;
        weight_at_depth[depth] = MIN(lines[i].node->cells[event].total, ceiling);
        weighed[i] = (struct weighed_line){weight_at_depth[depth], i};
    }
    qsort(weighed, summary->lines.count, sizeof *weighed, compare_heaviest_first);
    qsort(weighed, count, sizeof *weighed, compare_first_line_first);
    for (size_t i = 0; i < count; i++)
        lines[i] = lines[weighed[i].line];
    free(weight_at_depth);
    free(weighed);
}

static void cut_lines(struct summary *summary)
{
    size_t most = summary->options->most_rows;

    if (!most || summary->options->csv || summary->lines.count <= most)
        return;
    if (summary->options->rows == ROWS_OF_TREE)
        move_heaviest_nodes_first(summary, most);
    summary->cut_count = summary->lines.count - most;
    summary->lines.count = most;
}

/* ---- Writing ---- */

static void write_lines(const struct summary *summary, FILE *out)
{
    struct table table = table_for(summary->options, out);

    array_each (column, &summary->columns)
        table_add_column(&table, column->name, ALIGN_LEFT);
    for (size_t row; table_next_row(&table, summary->lines.count, &row);) {
        const struct line *line = &summary->lines.items[row];

        array_each (column, &summary->columns) {
            if (column->field == FIELD_ESTIMATES)
                table_add_and_free(&table, line_estimates(summary->result, line));
            else
                cell_add(&table, column_cell(summary->result, column, line), summary->options);
        }
    }
}

static void write_what_is_left_out(const struct summary *summary, FILE *out)
{
    if (summary->cut_count)
        fprintf(out, "%zu more %s: pipe the output, or use -o FILE, to see all.\n",
                summary->cut_count, summary->cut_count == 1 ? "row" : "rows");
    if (summary->idle_count)
        fprintf(out, "%zu %s never entered: --csv and --json list every function.\n",
                summary->idle_count, summary->idle_count == 1 ? "function was" : "functions were");
}

void count_table_write_summary(const struct result *result,
                               const struct count_table_options *options, FILE *out)
{
    struct summary summary = {.result = result,
                              .options = options,
                              .columns = columns_shown(result, options),
                              .keys = columns_to_sort_by(result, options)};

    list_lines(&summary);
    sort_lines(&summary);
    cut_lines(&summary);
    columns_add_caveats(&summary.columns, result, options);
    write_lines(&summary, out);
    write_what_is_left_out(&summary, out);
    array_free(&summary.lines);
    columns_free(&summary.keys);
    columns_free(&summary.columns);
}
