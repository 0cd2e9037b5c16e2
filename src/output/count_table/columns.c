/* Scripts depend on the names and the order of these columns: add only at the end. */
#include "columns.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Deeper nodes would push the numbers off the screen. The depth column still tells. */
enum { DEEPEST_INDENT = 24, INDENT_WIDTH = 2 };

static const char *const field_names[] = {
    [FIELD_REGION] = "region",
    [FIELD_CALLS] = "calls",
    [FIELD_EVENT] = "event",
    [FIELD_TOTAL] = "total",
    [FIELD_SELF] = "self",
    [FIELD_MEAN] = "mean",
    [FIELD_MIN] = "min",
    [FIELD_P50] = "p50",
    [FIELD_P99] = "p99",
    [FIELD_MAX] = "max",
    [FIELD_MAX_CALL] = "max-call",
    [FIELD_PID] = "pid",
    [FIELD_TID] = "tid",
    [FIELD_THREAD] = "thread",
    [FIELD_CALL] = "call",
    [FIELD_ENDING] = "ending",
    [FIELD_DEPTH] = "depth",
    [FIELD_ESTIMATES] = "estimates",
    [FIELD_EXIT_STATUS] = "exit_status",
    [FIELD_CRASHED_CHILDREN] = "crashed_children",
    [FIELD_INTERRUPTED] = "interrupted",
    [FIELD_INCOMPLETE] = "incomplete",
};

static void add_field(column_list *columns, enum field field)
{
    array_push(columns, (struct column){.name = text_copy(field_names[field]), .field = field});
}

static void add_events(column_list *columns, const struct result *result, enum field field)
{
    for (size_t event = 0; event < result->events.count; event++) {
        char *name = text_format("%s%s", field == FIELD_SELF_COUNT ? "self-" : "",
                                 result->events.items[event].name);
        array_push(columns, (struct column){name, field, event});
    }
}

static bool has_selves(const struct count_table_options *options)
{
    return options->rows == ROWS_OF_TREE ||
           (options->all_functions && options->rows != ROWS_OF_CALLS);
}

column_list columns_shown(const struct result *result, const struct count_table_options *options)
{
    static const enum field stats[] = {FIELD_EVENT, FIELD_CALLS,   FIELD_TOTAL, FIELD_SELF,
                                       FIELD_MEAN,  FIELD_MIN,     FIELD_P50,   FIELD_P99,
                                       FIELD_MAX,   FIELD_MAX_CALL};
    column_list columns = {0};

    add_field(&columns, FIELD_REGION);
    if (options->stats) {
        for (size_t i = 0; i < COUNT_OF(stats); i++)
            add_field(&columns, stats[i]);
    } else {
        add_events(&columns, result, FIELD_COUNT);
        if (options->rows != ROWS_OF_CALLS && !options->as_perforator)
            add_field(&columns, FIELD_CALLS);
    }
    if (options->rows == ROWS_OF_THREADS) {
        add_field(&columns, FIELD_PID);
        add_field(&columns, FIELD_TID);
        add_field(&columns, FIELD_THREAD);
    } else if (options->rows == ROWS_OF_CALLS && !options->as_perforator) {
        add_field(&columns, FIELD_CALL);
        add_field(&columns, FIELD_TID);
        add_field(&columns, FIELD_ENDING);
    }
    if (has_selves(options) && !options->stats)
        add_events(&columns, result, FIELD_SELF_COUNT);
    if (options->rows == ROWS_OF_TREE)
        add_field(&columns, FIELD_DEPTH);
    return columns;
}

/* Times are left out: a busy machine makes estimates of them, and the header would come and go. */
static bool is_estimated_count(const struct result *result, const struct result_row *row,
                               size_t event)
{
    return !result->events.items[event].is_time &&
           result_row_cell(row, event)->certainty == VALUE_ESTIMATED;
}

static bool has_estimated_count(const struct result *result)
{
    array_each (row, &result->regions) {
        if (row->calls_doubt)
            return true;
        for (size_t event = 0; event < result->events.count; event++)
            if (is_estimated_count(result, row, event))
                return true;
    }
    return false;
}

void columns_add_caveats(column_list *columns, const struct result *result,
                         const struct count_table_options *options)
{
    if (options->csv && !options->as_perforator && has_estimated_count(result))
        add_field(columns, FIELD_ESTIMATES);
    if (result->exit_status > 0)
        add_field(columns, FIELD_EXIT_STATUS);
    if (result->crashed_children)
        add_field(columns, FIELD_CRASHED_CHILDREN);
    if (result->was_interrupted)
        add_field(columns, FIELD_INTERRUPTED);
    if (result->is_incomplete)
        add_field(columns, FIELD_INCOMPLETE);
}

char *line_estimates(const struct result *result, const struct line *line)
{
    char *names = text_copy(line->row->calls_doubt ? field_names[FIELD_CALLS] : "");

    for (size_t event = 0; event < result->events.count; event++)
        if (is_estimated_count(result, line->row, event))
            text_append(&names, "%s%s%s", *names ? " " : "", result->events.items[event].name,
                        result_row_cell(line->row, event)->is_repeatable ? RESULT_REPEATABLE : "");
    return names;
}

column_list columns_to_sort_by(const struct result *result,
                               const struct count_table_options *options)
{
    column_list columns = columns_shown(result, options);

    if (options->stats)
        add_events(&columns, result, FIELD_COUNT);
    if (options->stats && has_selves(options))
        add_events(&columns, result, FIELD_SELF_COUNT);
    return columns;
}

void columns_free(column_list *columns)
{
    array_each (column, columns)
        free(column->name);
    array_free(columns);
}

const struct column *column_named(const column_list *columns, const char *name)
{
    for (size_t i = 0; i < columns->count; i++)
        if (strcmp(columns->items[i].name, name) == 0)
            return &columns->items[i];
    return NULL;
}

static bool refuse_sort_key(const char *key, const column_list *columns, struct error *err)
{
    struct nearest nearest = {.wanted = key};

    error_set(err, "cannot sort by '%s', which is not a column", key);
    for (size_t i = 0; i < columns->count; i++)
        nearest_offer(&nearest, columns->items[i].name);
    nearest_suggest(&nearest, err);
    for (size_t i = 0; i < columns->count; i++)
        error_append(err, "%s%s", i == 0 ? " (choose from " : ", ", columns->items[i].name);
    return error_append(err, ")");
}

bool count_table_check_sort_key(const struct count_table_options *options,
                                const struct counter_plan *plan, struct error *err)
{
    char time_name[] = RESULT_TIME_EVENT;
    struct result outline = {0}; /* borrows its names */

    if (!options->sort_key)
        return true;
    for (size_t i = 0; i < plan->events.count; i++)
        array_push(&outline.events, (struct result_event){.name = plan->events.items[i].name});
    array_push(&outline.events, (struct result_event){.name = time_name});

    column_list columns = columns_to_sort_by(&outline, options);
    bool ok = column_named(&columns, options->sort_key) ||
              refuse_sort_key(options->sort_key, &columns, err);
    columns_free(&columns);
    array_free(&outline.events);
    return ok;
}

static const struct cell missing = {.certainty = VALUE_MISSING};

static struct cell calls_cell(const struct line *line)
{
    const struct result_row *row = line->row;
    uint64_t calls = line->node ? line->node->calls : row->calls;
    enum certainty certainty = row->calls_doubt ? VALUE_ESTIMATED : VALUE_MEASURED;

    return row->is_missing ? missing : (struct cell){.number = calls, .certainty = certainty};
}

static struct cell statistic_cell(const struct result *result, const struct line *line,
                                  size_t event, enum field field)
{
    if (line->row->is_missing)
        return missing;

    const struct result_cell *found = &(line->node ? line->node->cells : line->row->cells)[event];
    const uint64_t numbers[] = {
        [FIELD_TOTAL] = found->total, [FIELD_SELF] = found->self,
        [FIELD_MEAN] = found->mean,   [FIELD_MIN] = found->min,
        [FIELD_P50] = found->p50,     [FIELD_P99] = found->p99,
        [FIELD_MAX] = found->max,     [FIELD_MAX_CALL] = found->max_call,
    };
    bool needs_samples = field != FIELD_TOTAL && field != FIELD_SELF;

    if (found->certainty == VALUE_MISSING || (needs_samples && found->samples == 0))
        return missing;
    if (field == FIELD_MAX_CALL)
        return (struct cell){.number = numbers[field]};
    return (struct cell){
        .number = numbers[field], .unit = event_unit(result, event), .certainty = found->certainty};
}

struct cell column_cell(const struct result *result, const struct column *column,
                        const struct line *line)
{
    const struct result_row *row = line->row;

    switch (column->field) {
    case FIELD_REGION:
        return (struct cell){.text = row->name,
                             .indent = INDENT_WIDTH * MIN(line->depth, DEEPEST_INDENT)};
    case FIELD_COUNT:
        return line->call ? call_cell(result, line->call, column->event)
                          : statistic_cell(result, line, column->event, FIELD_TOTAL);
    case FIELD_SELF_COUNT:
        return statistic_cell(result, line, column->event, FIELD_SELF);
    case FIELD_CALLS:
        return calls_cell(line);
    case FIELD_EVENT:
        return (struct cell){.text = result->events.items[line->event].name};
    case FIELD_PID:
        return (struct cell){.number = (uint64_t)row->pid};
    case FIELD_TID:
        return (struct cell){.number = (uint64_t)(line->call ? line->call->tid : row->tid)};
    case FIELD_THREAD:
        return row->thread_name ? (struct cell){.text = row->thread_name} : missing;
    case FIELD_CALL:
        return (struct cell){.number = line->call->number};
    case FIELD_ENDING:
        return (struct cell){.text = result_ending_name(line->call->ending)};
    case FIELD_DEPTH:
        return (struct cell){.number = line->depth};
    case FIELD_EXIT_STATUS:
        return (struct cell){.number = (uint64_t)result->exit_status};
    case FIELD_CRASHED_CHILDREN:
        return (struct cell){.number = result->crashed_children};
    case FIELD_INTERRUPTED:
    case FIELD_INCOMPLETE:
        return (struct cell){.text = "true"};
    default:
        return statistic_cell(result, line, line->event, column->field);
    }
}
