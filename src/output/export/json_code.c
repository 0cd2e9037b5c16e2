/* `report --json`: functions with their hot lines, and the stacks of waits. */
#include "json.h"

#include <stdlib.h>

void export_name(struct json *json, const struct profile *profile, uint32_t function)
{
    const struct profile_function *known =
        function == PROFILE_NONE ? NULL : &profile->functions.items[function];
    bool has_object = known && known->object != PROFILE_NONE;

    json_put_text(json, "name", known ? known->name : NULL);
    json_put_text(json, "object", has_object ? profile->objects.items[known->object].path : NULL);
}

static void put_position(struct json *json, const struct profile *profile, uint32_t file,
                         uint32_t line)
{
    json_put_text(json, "file", file == PROFILE_NONE ? NULL : profile->files.items[file]);
    json_put_if(json, "line", line > 0, line);
}

/* ---- Functions ---- */

/* For each function, its own samples by file and line. */
static struct sums *sum_lines(const struct profile *profile)
{
    struct sums *lines = must_alloc(profile->functions.count, sizeof *lines);

    array_each (sample, &profile->samples) {
        const struct profile_frame *frame =
            &profile->frames.items[profile->stacks.items[sample->stack].frame];
        if (frame->file != PROFILE_NONE && frame->line > 0)
            sums_add(&lines[frame->function], key_pair(frame->file, frame->line), 1);
    }
    return lines;
}

static void export_lines(struct json *json, const struct profile *profile, struct sums *lines,
                         const struct map *sources)
{
    sums_rank(lines);
    json_open(json, "lines", '[', JSON_LINES);
    array_each (row, &lines->rows) {
        json_open(json, NULL, '{', JSON_ONE_LINE);
        put_position(json, profile, (uint32_t)(row->key >> 32), (uint32_t)row->key);
        json_put_number(json, "self", row->amount);
        json_put_text(json, "text", map_get(sources, row->key));
        json_close(json, '}');
    }
    json_close(json, ']');
}

void export_functions(struct json *json, const struct profile *profile)
{
    struct function_cost *costs = profile_function_costs(profile);
    struct sums *lines = sum_lines(profile);
    function_list ranked = {0};
    struct map sources = {0};

    array_each (source, &profile->source_lines)
        map_put(&sources, key_pair(source->file, source->line), source->text);
    profile_rank_functions(profile, costs, &ranked);

    json_open(json, "functions", '[', JSON_LINES);
    array_each (index, &ranked) {
        const struct profile_function *function = &profile->functions.items[*index];

        json_open(json, NULL, '{', JSON_LINES);
        export_name(json, profile, *index);
        put_position(json, profile, function->file, function->line);
        json_put_text(json, "region", function->region);
        json_put_number(json, "self", costs[*index].self);
        json_put_if(json, "total", !profile->why_missing[PART_STACKS], costs[*index].total);
        export_lines(json, profile, &lines[*index], &sources);
        json_close(json, '}');
        sums_free(&lines[*index]);
    }
    json_close(json, ']');

    map_free(&sources);
    array_free(&ranked);
    free(lines);
    free(costs);
}

/* ---- Waits ---- */

/* Stacks that differ only in their lines become one node. Returns that of each stack of a wait. */
static uint32_t *add_waits_to_tree(const struct profile *profile, struct call_tree *tree)
{
    uint32_t *nodes = must_alloc(profile->stacks.count, sizeof *nodes);

    for (size_t stack = 0; stack < profile->stacks.count; stack++)
        nodes[stack] = NO_INDEX;
    array_each (span, &profile->states)
        for (uint32_t at = span->stack; at != PROFILE_NONE && nodes[at] == NO_INDEX;
             at = profile->stacks.items[at].parent)
            nodes[at] = profile_leaf(profile, at);
    profile_add_to_tree(profile, nodes, tree);
    return nodes;
}

static void export_stack(struct json *json, const struct profile *profile,
                         const struct call_tree *tree, uint32_t node)
{
    function_list leaf_first = {0};

    for (; node != NO_INDEX; node = tree->nodes.items[node].parent)
        array_push(&leaf_first, tree->nodes.items[node].label);
    json_open(json, "stack", '[', JSON_ONE_LINE);
    for (size_t i = leaf_first.count; i-- > 0;)
        json_put_text(json, NULL, profile->functions.items[leaf_first.items[i]].name);
    json_close(json, ']');
    array_free(&leaf_first);
}

void export_waits(struct json *json, const struct profile *profile)
{
    if (!export_has(json, profile, PART_WAIT_STACKS, "waits"))
        return;

    struct call_tree tree = {0};
    uint32_t *nodes = add_waits_to_tree(profile, &tree);
    struct sums waits = {0};

    /* A loaded profile has far fewer than 2^32 / THREAD_STATES threads. */
    array_each (span, &profile->states)
        if (span->kind != STATE_ON_CPU && span->kind != STATE_UNKNOWN)
            sums_add(&waits,
                     key_pair(span->stack == PROFILE_NONE ? NO_INDEX : nodes[span->stack],
                              span->thread * THREAD_STATES + span->kind),
                     span->amount);
    sums_rank(&waits);

    json_open(json, "waits", '[', JSON_LINES);
    array_each (row, &waits.rows) {
        json_open(json, NULL, '{', JSON_ONE_LINE);
        json_put_number(json, "thread", (uint32_t)row->key / THREAD_STATES);
        json_put_text(json, "state", profile_state_name((uint32_t)row->key % THREAD_STATES));
        json_put_number(json, "ns", row->amount);
        export_stack(json, profile, &tree, (uint32_t)(row->key >> 32));
        json_close(json, '}');
    }
    json_close(json, ']');

    sums_free(&waits);
    call_tree_free(&tree);
    free(nodes);
}
