/* `fnstat cycle`: from options to a request, and from two sets of rows to a verdict. */
#include "output/cycle.h"
#include "commands.h"
#include "cycle_options.h"
#include "output/comparison.h"

#include <stdlib.h>
#include <string.h>

/* The TSV's columns 2 to 13, which ministat and awk pick by number. */
static const char *const default_metrics[] = {
    "elapsed_s",
    "cpu_time_s",
    "ipc",
    "util_cores",
    "branch_mispredict_pct",
    "llc_miss_pct",
    "l1d_miss_rate_pct",
    "dtlb_miss_rate_pct",
    "backend_bound_pct",
    "frontend_bound_pct",
    "cs_per_sec",
    "page_faults_per_sec",
};

/* ---- What to count ---- */

/* A name such as "cycles" is both; as an event it gets all that -e would give it. */
static bool is_event(const char *name)
{
    struct error unknown;

    return counter_check_name(name, &unknown);
}

/* Those of -e and of --metrics, which is about the whole program alone. */
static char *list_events(const struct cycle_options *options, size_t *other_metrics)
{
    const char *named = options->counting.events;
    char *list = text_copy(named ? named : "");

    array_each (name, &options->metrics) {
        if (is_event(*name))
            text_append(&list, "%s%s", *list ? "," : "", *name);
        else
            ++*other_metrics;
    }
    return list;
}

static struct counter_plan *plan_whole_program(const struct cycle_options *options,
                                               struct error *err)
{
    struct counter_request request = options->counting.counters;
    size_t other_metrics = 0;
    char *events = list_events(options, &other_metrics);

    /* Counting one column in software is not worth the loss of the others. */
    if (other_metrics && !request.has_events && request.exact == EXACT_IF_NEEDED)
        request.exact = EXACT_NEVER;
    request.may_lose_all = !request.has_events && (other_metrics || !*events);
    request.has_events |= *events || request.exact != EXACT_ALWAYS;
    request.events = events;

    struct counter_plan *plan = counter_plan_new(&request, err);
    free(events);
    return plan;
}

static bool names_time(const struct cycle_options *options)
{
    text_list names = {0};
    bool found = false;

    counter_split_names(options->counting.events, &names);
    array_each (name, &names)
        found |= strcmp(*name, RESULT_TIME_EVENT) == 0;
    text_list_free(&names);
    return found;
}

static bool is_measured(const struct cycle_request *request, const char *name)
{
    array_each (event, &request->counters->events)
        if (same_name(event->name, name))
            return true;
    if (request->has_regions)
        return same_name(name, RESULT_TIME_EVENT) || same_name(name, MEASURED_CALLS);
    for (size_t i = 0; i < request->metric_count; i++)
        if (same_name(request->metrics[i], name))
            return true;
    return request->shows_program_time && same_name(name, RESULT_TIME_EVENT);
}

/* Before the runs, which may take long. */
static bool check_limits(const struct cycle_options *options, struct error *err)
{
    array_each (limit, &options->gate.event_limits)
        if (!is_measured(&options->request, limit->event))
            return error_set(err, "--fail-above names %.100s, which is not measured: add it to %s",
                             limit->event, options->request.has_regions ? "-e" : "-e or --metrics");
    return true;
}

static bool count_one_run(const void *context, char *const *command, struct result *result,
                          struct error *err)
{
    struct tracer_request tracer = *(const struct tracer_request *)context;

    tracer.command = command;
    enum tracer_outcome outcome = tracer_run(&tracer, result, err);
    /* A program that failed is the better explanation of a region that never appeared. */
    if (outcome != TRACER_FAILED && result->exit_status > 0)
        return true;
    if (outcome != TRACER_DONE)
        return false;
    count_table_say_notes(result, tracer.counters);
    count_table_say_never_entered(result);
    return true;
}

static bool complete_request(struct cycle_options *options, region_list *regions, struct error *err)
{
    struct cycle_request *request = &options->request;
    struct tracer_request *tracer = &options->counting.tracer;
    bool were_chosen = options->metrics.count > 0;

    if (!options_make_regions(&options->counting, regions, err))
        return false;
    request->shows_program_time = names_time(options);
    request->write_summary = cycle_write_summary;
    request->metrics_were_chosen = were_chosen;
    request->metrics = were_chosen ? (const char *const *)options->metrics.items : default_metrics;
    request->metric_count = were_chosen ? options->metrics.count : COUNT_OF(default_metrics);
    tracer->regions = regions->items;
    tracer->region_count = regions->count;
    tracer->counters = regions->count ? counter_plan_new(&options->counting.counters, err)
                                      : plan_whole_program(options, err);
    request->measure = count_one_run;
    request->context = tracer;
    request->counters = tracer->counters;
    request->has_regions = regions->count > 0;
    return tracer->counters && check_limits(options, err);
}

/* ---- Comparing ---- */

/* What the user named is what is gated. */
static void list_gated_events(const struct cycle_options *options, text_list *gated)
{
    counter_split_names(options->counting.events, gated);
    for (size_t i = 0; !options->request.has_regions && i < options->metrics.count; i++)
        array_push(gated, text_copy(options->metrics.items[i]));
}

/* A region that is named in full must be entered, but not each function that a glob matches. */
static void list_gated_regions(const struct tracer_request *tracer, word_list *gated)
{
    for (size_t i = 0; i < tracer->region_count; i++)
        if (!region_is_glob(tracer->regions[i]))
            array_push(gated, region_text(tracer->regions[i]));
    if (gated->count < tracer->region_count)
        array_push(gated, "*");
}

static bool print_comparison(const struct cycle_options *options,
                             const struct comparison *comparison, struct error *err)
{
    if (!options->markdown && !options->json) {
        fputc('\n', stderr);
        comparison_write(comparison, comparison_format_for(stderr), stderr);
        return true;
    }

    struct output *output = output_open(NULL, err);
    if (output)
        comparison_write(comparison, options->json ? COMPARISON_JSON : COMPARISON_MARKDOWN,
                         output_stream(output));
    return output_finish(output, err);
}

static int compare_sides(const struct cycle_options *options, const struct measurements *sets)
{
    struct compare_options gate = options->gate;
    text_list events = {0};
    word_list regions = {0};
    struct error err;

    list_gated_events(options, &events);
    list_gated_regions(&options->counting.tracer, &regions);
    gate.events = (const char *const *)events.items;
    gate.event_count = events.count;
    gate.regions = regions.items;
    gate.region_count = regions.count;
    gate.is_paired = gate.ignores_idle = true;

    struct comparison *comparison = compare(&sets[BASE], &sets[NEW], &gate, &err);
    int status = comparison && print_comparison(options, comparison, &err)
                     ? comparison_status(comparison)
                     : say_failure(&err);
    comparison_free(comparison);
    array_free(&regions);
    text_list_free(&events);
    return status;
}

/* ---- The command ---- */

static int run(struct cycle_options *options)
{
    struct measurements sets[SIDES] = {0};
    region_list regions = {0};
    struct error err;
    int status = 0;

    say_set_verbose(options->counting.verbose);
    if (!complete_request(options, &regions, &err) || !cycle_run(&options->request, sets, &err))
        status = say_failure(&err);
    else if (options->request.commands[NEW])
        status = compare_sides(options, sets);

    for (enum side side = 0; side < SIDES; side++)
        measurements_free(&sets[side]);
    counter_plan_free(options->counting.tracer.counters);
    region_list_free(&regions);
    return status;
}

int cycle_command(int argc, char **argv)
{
    struct cycle_options options = {0};
    struct error err;
    int status = !cycle_options_parse(argc, argv, &options, &err) ? say_failure(&err)
                 : options.counting.help                          ? cycle_options_show_help()
                                                                  : run(&options);

    cycle_options_free(&options);
    return status;
}
