/* From options to a request, and from its result to the output. */
#include "commands.h"
#include "count_options.h"
#include "output/trace.h"

#include <string.h>

struct count {
    const struct options *options;
    region_list regions;
    struct counter_plan *counters;
    struct output *output, *trace_output;
    struct trace *trace;
    struct result result;
};

static bool open_trace(struct count *count, struct error *err)
{
    count->trace_output = output_open(count->options->trace_path, err);
    if (count->trace_output)
        count->trace = trace_new(count->trace_output, clock_now_ns());
    return count->trace != NULL;
}

/* Finds all that can be wrong before the program runs. */
static bool prepare(struct count *count, struct error *err)
{
    const struct options *options = count->options;
    const struct count_table_options *report = &options->report;

    if (!options_make_regions(options, &count->regions, err))
        return false;
    count->counters = counter_plan_new(&options->counters, err);
    if (!count->counters || !count_table_check_sort_key(report, count->counters, err))
        return false;
    if (!options->summary && (report->sort_key || report->reverse_sort))
        say_note("only a summary is sorted: add -s");
    count->output = output_open(options->output_path, err);
    return count->output && (!options->trace_path || open_trace(count, err));
}

static bool write_call(void *context, const struct result *events, const char *region,
                       const struct result_call *call, struct error *err)
{
    struct count *count = context;

    count_table_write_call(events, region, call, &count->options->report,
                           output_stream(count->output));
    return output_flush(count->output, err);
}

static bool write_timed_call(void *context, const struct timed_call *call, struct error *err)
{
    return trace_add(((struct count *)context)->trace, call, err);
}

static void list_counting_options(const struct options *options, text_list *names)
{
    const struct {
        bool is_given;
        const char *name;
    } known[] = {{options->counters.kernel, "--kernel"},
                 {options->counters.hypervisor, "--hypervisor"},
                 {options->counters.exclude_user, "--exclude-user"},
                 {options->region.exclude_clones, "--exclude-clones"}};

    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].is_given)
            array_push(names, text_copy(known[i].name));
}

static bool write_result(struct count *count, struct error *err)
{
    const struct options *options = count->options;

    if (options->json) {
        list_counting_options(options, &count->result.options);
        result_describe_machine(&count->result.machine);
        result_write_json(&count->result, output_stream(count->output));
    } else if (options->summary) {
        count_table_write_summary(&count->result, &options->report, output_stream(count->output));
    }
    if (!output_commit(count->output, err))
        return false;

    count_table_say_notes(&count->result, count->counters);
    if (!options->json && (!options->summary || options->report.rows != ROWS_OF_REGIONS))
        count_table_say_never_entered(&count->result);
    return true;
}

/* What was not found on the PATH may have been meant for fnstat. */
static void hint_at_subcommand(const struct options *options, struct error *err)
{
    if (err->status != STATUS_NOT_FOUND || !options->command.count || options->report.as_perforator)
        return;

    const char *name = options->command.items[0];
    if (subcommand_find(name))
        error_append(err, "; for fnstat's own %s, put it before the options", name);
    else if (!options->regions.count && !strchr(name, '/'))
        error_append(err, " (fnstat --help lists fnstat's own commands)");
}

static int measure(struct count *count)
{
    struct tracer_request request = count->options->tracer;
    struct error run_error = {0}, write_error = {0}, trace_error = {0};

    request.regions = count->regions.items;
    request.region_count = count->regions.count;
    request.counters = count->counters;
    request.on_call = count->options->summary ? NULL : write_call;
    request.on_timed_call = count->trace ? write_timed_call : NULL;
    request.context = count;

    enum tracer_outcome outcome = tracer_run(&request, &count->result, &run_error);
    if (outcome == TRACER_FAILED) {
        hint_at_subcommand(count->options, &run_error);
        return say_failure(&run_error);
    }

    if (outcome == TRACER_DONE)
        run_error = (struct error){0};
    bool traced = !count->trace || trace_commit(count->trace, &trace_error);
    bool written = write_result(count, &write_error);
    if (!traced && !error_repeats(&trace_error, &run_error))
        say_error(&trace_error);
    if (!written && !error_repeats(&write_error, &run_error))
        say_error(&write_error);
    if (outcome == TRACER_FLAWED)
        return say_failure(&run_error);
    if (!traced || !written)
        return STATUS_FAILED;
    return count->result.exit_status < 0 ? 0 : count->result.exit_status;
}

static int count_under_supervisor(void *options)
{
    struct count count = {.options = options};
    struct error err;
    int status = prepare(&count, &err) ? measure(&count) : say_failure(&err);

    result_free(&count.result);
    trace_free(count.trace);
    output_close(count.trace_output);
    output_close(count.output);
    counter_plan_free(count.counters);
    region_list_free(&count.regions);
    return status;
}

/* --version and --list, which run no program. */
static bool inform(const struct options *options, struct error *err)
{
    struct output *output = output_open(options->version ? NULL : options->output_path, err);

    if (!output)
        return false;
    if (options->version)
        fputs("fnstat " FNSTAT_VERSION "\n", output_stream(output));

    bool ok = (options->version || counter_list(options->list_type, output_stream(output), err)) &&
              output_commit(output, err);
    output_close(output);
    return ok;
}

static int follow_options(struct options *options)
{
    struct error err;

    say_set_verbose(options->verbose);
    if (options->help)
        return options_show_help();
    if (options->version || options->list_type)
        return inform(options, &err) ? 0 : say_failure(&err);
    return options_resolve(options, &err)
               ? supervisor_run(count_under_supervisor, options, options->tracer.command)
               : say_failure(&err);
}

int count_command(int argc, char **argv, bool as_perforator)
{
    struct options options = {.report.as_perforator = as_perforator};
    struct error err;
    int status =
        options_parse(argc, argv, &options, &err) ? follow_options(&options) : say_failure(&err);

    options_free(&options);
    return status;
}
