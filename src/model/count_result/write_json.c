/* The result's file format. Keys may be added; none may go or change its meaning. */
#include "base/json.h"
#include "model/count_result.h"

#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1 };

struct saver {
    struct json json;
    const struct result *result;
    text_list event_keys;
};

/* An event may be counted twice, as in two groups, but an object's keys must differ. */
static char *event_key(const struct result *result, size_t event)
{
    const char *name = result->events.items[event].name;
    unsigned copy = 1;

    for (size_t earlier = 0; earlier < event; earlier++)
        copy += strcmp(result->events.items[earlier].name, name) == 0;
    return copy == 1 ? text_copy(name) : text_format("%s#%u", name, copy);
}

void result_write_command(struct json *json, const text_list *command, pid_t attached_pid,
                          int exit_status)
{
    json_put_text(json, "fnstat_version", FNSTAT_VERSION);
    json_put_texts(json, "command", command, JSON_ONE_LINE);
    json_put_if(json, "attached_pid", attached_pid > 0, (uint64_t)attached_pid);
    json_put_if(json, "exit_status", exit_status >= 0, (uint64_t)exit_status);
}

static void save_run(struct json *json, const struct result *result)
{
    json_put_number(json, "fnstat", FORMAT_VERSION);
    result_write_command(json, &result->command,
                         result->attached_pids.count ? result->attached_pids.items[0] : 0,
                         result->exit_status);
    json_open(json, "attached_pids", '[', JSON_ONE_LINE);
    array_each (pid, &result->attached_pids)
        json_put_number(json, NULL, (uint64_t)*pid);
    json_close(json, ']');
    json_put_text(json, "engine", result->engine);
    json_put_bool(json, "raw", result->is_raw);
    json_put_number(json, "skip", result->skipped_calls);
    json_put_bool(json, "inherit", result->is_inherited);
    json_put_texts(json, "uncounted_children", &result->uncounted_children, JSON_ONE_LINE);
    json_put_texts(json, "options", &result->options, JSON_ONE_LINE);
    json_put_texts(json, "globs", &result->globs, JSON_ONE_LINE);
    if (result->knows_environment)
        json_put_texts(json, "environment", &result->environment, JSON_ONE_LINE);
    else
        json_put_text(json, "environment", NULL);
    json_put_number(json, "crashed_children", result->crashed_children);
    json_put_bool(json, "interrupted", result->was_interrupted);
    json_put_bool(json, "incomplete", result->is_incomplete);
}

void result_write_machine(struct json *json, const struct result_machine *machine)
{
    json_open(json, "host", '{', JSON_LINES);
    json_put_text(json, "cpu_model", machine->cpu_model);
    json_put_if(json, "cpus", machine->cpus > 0, machine->cpus);
    json_put_text(json, "governor", machine->governor);
    json_put_bool(json, "virtual", machine->is_virtual);
    json_put_text(json, "kernel", machine->kernel);
    json_put_text(json, "architecture", machine->architecture);
    json_close(json, '}');
}

void result_write_objects(struct json *json, const result_objects *objects)
{
    json_open(json, "objects", '[', JSON_LINES);
    array_each (object, objects) {
        json_open(json, NULL, '{', JSON_ONE_LINE);
        json_put_text(json, "path", object->path);
        json_put_text(json, "build_id", object->build_id);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void save_events(struct saver *saver)
{
    struct json *json = &saver->json;

    json_open(json, "events", '[', JSON_LINES);
    for (size_t event = 0; event < saver->result->events.count; event++) {
        json_open(json, NULL, '{', JSON_ONE_LINE);
        json_put_text(json, "name", saver->event_keys.items[event]);
        json_put_text(json, "unit", saver->result->events.items[event].is_time ? "ns" : "count");
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void save_cell(struct json *json, const char *key, const struct result_cell *cell)
{
    bool is_known = cell->certainty != VALUE_MISSING;
    bool has_distribution = is_known && cell->samples > 0;

    json_open(json, key, '{', JSON_ONE_LINE);
    json_put_if(json, "total", is_known, cell->total);
    json_put_if(json, "self", is_known, cell->self);
    json_put_if(json, "samples", is_known, cell->samples);
    json_put_if(json, "mean", has_distribution, cell->mean);
    json_put_if(json, "min", has_distribution, cell->min);
    json_put_if(json, "p50", has_distribution, cell->p50);
    json_put_if(json, "p99", has_distribution, cell->p99);
    json_put_if(json, "max", has_distribution, cell->max);
    json_put_if(json, "max_call", has_distribution, cell->max_call);
    json_put_bool(json, "estimated", cell->certainty == VALUE_ESTIMATED);
    if (cell->is_repeatable)
        json_put_bool(json, "repeatable", true);
    json_put_text(json, "reason", cell->reason);
    json_close(json, '}');
}

static void save_counts(struct saver *saver, const struct result_row *row)
{
    struct json *json = &saver->json;
    const char *doubt = row->is_missing ? result_row_cell(row, 0)->reason : row->calls_doubt;

    json_put_if(json, "calls", !row->is_missing, row->calls);
    json_put_bool(json, "calls_estimated", !row->is_missing && row->calls_doubt);
    json_put_text(json, "calls_reason", doubt);
    json_put_if(json, "unwound", !row->is_missing, row->unwound);
    json_put_if(json, "unfinished", !row->is_missing, row->unfinished);
    json_open(json, "events", '{', JSON_LINES);
    for (size_t event = 0; event < saver->result->events.count; event++)
        save_cell(json, saver->event_keys.items[event], result_row_cell(row, event));
    json_close(json, '}');
}

static void save_regions(struct saver *saver)
{
    struct json *json = &saver->json;

    json_open(json, "regions", '[', JSON_LINES);
    array_each (row, &saver->result->regions) {
        json_open(json, NULL, '{', JSON_LINES);
        json_put_text(json, "name", row->name);
        save_counts(saver, row);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void save_threads(struct saver *saver)
{
    struct json *json = &saver->json;

    json_open(json, "per_thread", '[', JSON_LINES);
    array_each (row, &saver->result->threads) {
        json_open(json, NULL, '{', JSON_LINES);
        json_put_text(json, "region", row->name);
        json_put_number(json, "pid", (uint64_t)row->pid);
        json_put_number(json, "tid", (uint64_t)row->tid);
        json_put_text(json, "thread", row->thread_name);
        save_counts(saver, row);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void save_call(struct saver *saver, const struct result_call *call)
{
    struct json *json = &saver->json;

    json_open(json, NULL, '{', JSON_ONE_LINE);
    json_put_text(json, "region", saver->result->regions.items[call->region].name);
    json_put_number(json, "call", call->number);
    json_put_number(json, "tid", (uint64_t)call->tid);
    json_put_text(json, "ending", result_ending_name(call->ending));
    json_open(json, "events", '{', JSON_ONE_LINE);
    for (size_t event = 0; event < saver->result->events.count; event++) {
        const struct call_value *value = &call->values[event];
        json_open(json, saver->event_keys.items[event], '{', JSON_ONE_LINE);
        json_put_if(json, "total", value->certainty != VALUE_MISSING, value->count);
        json_put_bool(json, "estimated", value->certainty == VALUE_ESTIMATED);
        json_close(json, '}');
    }
    json_close(json, '}');
    json_close(json, '}');
}

static void save_node(struct saver *saver, uint32_t index, const size_t *places)
{
    const struct call_node *node = &saver->result->tree.nodes.items[index];
    const struct result_node *counts = &saver->result->node_counts.items[index];
    struct json *json = &saver->json;

    json_open(json, NULL, '{', JSON_ONE_LINE);
    json_put_text(json, "region", saver->result->regions.items[node->label].name);
    json_put_number(json, "depth", node->depth);
    json_put_if(json, "parent", node->depth > 0, node->depth ? places[node->parent] : 0);
    json_put_number(json, "calls", counts->calls);
    json_open(json, "events", '{', JSON_ONE_LINE);
    for (size_t event = 0; event < saver->result->events.count; event++) {
        const struct result_cell *cell = &counts->cells[event];
        json_open(json, saver->event_keys.items[event], '{', JSON_ONE_LINE);
        json_put_if(json, "total", cell->certainty != VALUE_MISSING, cell->total);
        json_put_if(json, "self", cell->certainty != VALUE_MISSING, cell->self);
        json_put_bool(json, "estimated", cell->certainty == VALUE_ESTIMATED);
        json_close(json, '}');
    }
    json_close(json, '}');
    json_close(json, '}');
}

static int compare_heaviest_first(uint32_t a, uint32_t b, const void *context)
{
    const struct result_node *nodes = context;

    return COMPARE(nodes[b].total_weight, nodes[a].total_weight);
}

/* A list, since JSON parsers limit how deeply values may nest. */
static void save_tree(struct saver *saver)
{
    const struct call_tree *tree = &saver->result->tree;
    uint32_t *order =
        call_tree_order(tree, compare_heaviest_first, saver->result->node_counts.items);
    size_t *places = must_alloc(tree->nodes.count, sizeof *places);

    json_open(&saver->json, "tree", '[', JSON_LINES);
    for (size_t place = 0; place < tree->nodes.count; place++) {
        places[order[place]] = place;
        save_node(saver, order[place], places);
    }
    json_close(&saver->json, ']');
    free(places);
    free(order);
}

void result_write_json(const struct result *result, FILE *out)
{
    struct saver saver = {.json = {.out = out}, .result = result};
    struct json *json = &saver.json;

    for (size_t event = 0; event < result->events.count; event++)
        array_push(&saver.event_keys, event_key(result, event));

    json_open(json, NULL, '{', JSON_LINES);
    save_run(json, result);
    result_write_machine(json, &result->machine);
    result_write_objects(json, &result->objects);
    save_events(&saver);
    save_regions(&saver);
    save_threads(&saver);
    json_open(json, "per_call", '[', JSON_LINES);
    for (size_t i = 0; i < result->calls.count; i++)
        save_call(&saver, &result->calls.items[i]);
    json_close(json, ']');
    save_tree(&saver);
    json_close(json, '}');
    text_list_free(&saver.event_keys);
}
