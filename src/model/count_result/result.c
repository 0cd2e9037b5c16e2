/* Filling in a result, and freeing it. */
#include "model/count_result.h"

#include <stdlib.h>
#include <string.h>

const char *result_ending_name(enum call_ending ending)
{
    static const char *const names[] = {
        [CALL_RETURNED] = "returned",
        [CALL_UNWOUND] = "unwound",
        [CALL_UNFINISHED] = "unfinished",
    };

    return names[ending];
}

const struct result_cell *result_row_cell(const struct result_row *row, size_t event)
{
    static char never_found[] = "the region was never found";
    static const struct result_cell missing = {.certainty = VALUE_MISSING, .reason = never_found};

    return row->is_missing ? &missing : &row->cells[event];
}

uint32_t result_add_node(struct result *result, uint32_t parent, uint32_t region, uint64_t calls,
                         struct result_cell *cells)
{
    const struct result_cell *time = &cells[result->events.count - 1];
    const struct result_cell *weight = time->certainty == VALUE_MISSING ? cells : time;
    uint32_t node = call_tree_add(&result->tree, parent, region);

    result->tree.nodes.items[node].self = weight->self;
    array_push(&result->node_counts, {calls, cells, weight->total});
    return node;
}

static void doubt_cell(struct result_cell *cell, const char *reason)
{
    cell->is_repeatable = false;
    if (cell->certainty != VALUE_MEASURED)
        return;
    cell->certainty = VALUE_ESTIMATED;
    free(cell->reason);
    cell->reason = text_copy(reason);
}

void result_doubt_rows(struct result *result, const char *reason)
{
    array_each (row, &result->regions) {
        /* That is one call, for as long as fnstat was there. */
        bool is_program = strcmp(row->name, RESULT_WHOLE_PROGRAM) == 0;

        if (!row->is_missing && !is_program && !row->calls_doubt)
            row->calls_doubt = text_copy(reason);
        for (size_t event = 0; !row->is_missing && event < result->events.count - is_program;
             event++)
            doubt_cell(&row->cells[event], reason);
    }
    array_each (node, &result->node_counts)
        for (size_t event = 0; event < result->events.count; event++)
            if (node->cells[event].certainty == VALUE_MEASURED)
                node->cells[event].certainty = VALUE_ESTIMATED;
}

static void free_rows(result_rows *rows, size_t event_count)
{
    array_each (row, rows) {
        for (size_t event = 0; row->cells && event < event_count; event++)
            free(row->cells[event].reason);
        free(row->cells);
        free(row->name);
        free(row->calls_doubt);
        free(row->thread_name);
    }
    array_free(rows);
}

void result_free(struct result *result)
{
    free_rows(&result->regions, result->events.count);
    free_rows(&result->threads, result->events.count);
    text_list_free(&result->command);
    array_free(&result->attached_pids);
    text_list_free(&result->environment);
    text_list_free(&result->globs);
    text_list_free(&result->uncounted_children);
    text_list_free(&result->options);
    array_each (event, &result->events)
        free(event->name);
    array_free(&result->events);
    array_each (call, &result->calls)
        free(call->values);
    array_free(&result->calls);
    array_each (node, &result->node_counts)
        free(node->cells);
    array_free(&result->node_counts);
    call_tree_free(&result->tree);
    array_each (object, &result->objects) {
        free(object->path);
        free(object->build_id);
    }
    array_free(&result->objects);
    free(result->machine.cpu_model);
    free(result->machine.kernel);
    free(result->machine.architecture);
    free(result->machine.governor);
    *result = (struct result){0};
}
