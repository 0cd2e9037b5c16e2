/* What the counting command's options mean together, and which contradict each other. */
#include "count_options.h"

#include "destination.h"

#include <stdlib.h>

/* The first sorting option that was given, or NULL. */
static const char *sorting_option(const struct count_table_options *report)
{
    if (report->sort_key)
        return "--sort-key";
    if (report->reverse_sort)
        return "--reverse-sort";
    return report->no_sort ? "--no-sort" : NULL;
}

static bool check_target(const struct options *options, struct error *err)
{
    const struct tracer_request *tracer = &options->tracer;
    bool attaches = tracer->targets.pids.count > 0;

    if (attaches && options->command.count)
        return error_set(err, "give either --pid or a command (%s), not both",
                         options->command.items[0]);
    if (!attaches && !options->command.count)
        return error_set(err, "nothing to measure: give a command or -p PID (see fnstat --help)");
    if (tracer->duration_ns && !attaches)
        return error_set(err, "--duration needs --pid: a command is measured until it ends");
    if (tracer->targets.no_children && !attaches)
        return error_set(err, "--no-children needs --pid: a command has no children yet");
    if (tracer->user && attaches)
        return error_set(err, "--user cannot go with --pid: that process already has its user");
    return true;
}

static bool has_regions(const struct options *options)
{
    return options->regions.count > 0 || options->all_objects.count > 0;
}

static bool check_whole_program(const struct options *options, struct error *err)
{
    const char *needs_region = options->per_call      ? "--per-call"
                               : options->per_thread  ? "--per-thread"
                               : options->tree        ? "--tree"
                               : options->trace_path  ? "--trace"
                               : options->tracer.skip ? "--skip"
                                                      : NULL;

    return has_regions(options) || !needs_region ||
           error_set(err, "%s needs a region (-r or --all): the whole program is counted as one",
                     needs_region);
}

static bool check_json(const struct count_table_options *report, struct error *err)
{
    if (report->csv)
        return error_set(err, "--json and --csv are two formats: choose one");
    return !sorting_option(report) ||
           error_set(err, "%s cannot go with --json, which keeps regions in the order given",
                     sorting_option(report));
}

static bool check_table(const struct options *options, struct error *err)
{
    const struct count_table_options *report = &options->report;
    const char *other_table = report->stats         ? "--stats"
                              : options->per_call   ? "--per-call"
                              : options->per_thread ? "--per-thread"
                                                    : NULL;

    if (options->per_call && (report->stats || options->per_thread))
        return error_set(err,
                         "--per-call and %s are two tables: choose one, or add --json for both",
                         report->stats ? "--stats" : "--per-thread");
    if (options->tree && other_table)
        return error_set(err, "--tree and %s are two tables: choose one, or add --json for both",
                         other_table);
    if (report->as_perforator && (options->tree || options->all_objects.count))
        return error_set(err,
                         "%s has no place in perforator's tables: run fnstat by its own name, "
                         "without --perforator",
                         options->tree ? "--tree" : "--all");
    /* perforator lets --no-sort win. */
    if (report->no_sort && (report->sort_key || report->reverse_sort) && !report->as_perforator)
        return error_set(err, "--no-sort contradicts %s: choose one", sorting_option(report));
    return true;
}

static bool check_trace(const struct options *options, struct error *err)
{
    return !options->trace_path ||
           !destinations_collide(options->trace_path, options->output_path) ||
           error_set(err, "--trace %s is where the summary goes: give -o another file",
                     options->trace_path);
}

static bool resolve_engine(struct options *options, struct error *err)
{
    enum engine_choice *engine = &options->tracer.engine;

    if (options->exact && *engine != ENGINE_AUTO && *engine != ENGINE_EXACT)
        return error_set(err, "--exact is an engine, and --engine names another: choose one");
    if (options->exact)
        *engine = ENGINE_EXACT;
    options->counters.exact = *engine == ENGINE_EXACT                          ? EXACT_ALWAYS
                              : *engine == ENGINE_AUTO && !options->trace_path ? EXACT_IF_NEEDED
                                                                               : EXACT_NEVER;
    return *engine != ENGINE_EXACT || !options->trace_path ||
           error_set(err, "--trace cannot go with --exact, under which times would be those of the "
                          "translated code");
}

/* These do no harm, so a script that varies the other options may always give them. */
static void note_idle_options(const struct options *options)
{
    const struct tracer_request *tracer = &options->tracer;

    if (tracer->raw && tracer->engine == ENGINE_EXACT)
        say_note("--raw changes nothing under --exact, whose counts hold none of the probes' cost");
    else if (tracer->raw && !has_regions(options))
        say_note("--raw changes nothing without a region, since there are no probes");
    if (tracer->inherit && !has_regions(options))
        say_note("--inherit changes nothing without a region, since all of the program is counted");
    if ((tracer->engine == ENGINE_TRAP || tracer->engine == ENGINE_JUMP) && !has_regions(options))
        say_note("--engine changes nothing without a region, since there are no probes");
}

static void resolve_table(struct options *options)
{
    struct count_table_options *report = &options->report;

    if (options->per_thread)
        report->rows = ROWS_OF_THREADS;
    else if (options->per_call || (report->as_perforator && options->summary &&
                                   has_regions(options) && !report->stats && !options->json))
        report->rows = ROWS_OF_CALLS;
    else if (options->tree)
        report->rows = ROWS_OF_TREE;
    report->all_functions = options->all_objects.count > 0;
    report->named = options->regions.items;
    report->named_count = options->regions.count;
    report->most_rows = report->as_perforator ? 0 : destination_most_rows(options->output_path);
}

bool options_resolve(struct options *options, struct error *err)
{
    struct count_table_options *report = &options->report;

    if (!check_target(options, err) || !check_whole_program(options, err) ||
        !check_trace(options, err) || !resolve_engine(options, err) ||
        !(options->json ? check_json(report, err) : check_table(options, err)))
        return false;

    options->summary |= report->stats || options->per_call || options->per_thread ||
                        options->all_objects.count || options->tree || options->trace_path ||
                        options->json || options->tracer.targets.pids.count ||
                        !has_regions(options);
    resolve_table(options);
    note_idle_options(options);

    options->region.match_substrings = report->as_perforator;
    options->counters.has_events = options->events != NULL;
    options->counters.events = options->events;
    options->counters.groups = options->groups.items;
    options->counters.group_count = options->groups.count;
    options->tracer.command = options->command.items;
    options->tracer.keep_distributions = report->stats || options->json;
    options->tracer.keep_tree = options->tree;
    options->tracer.keep_threads = options->per_thread;
    options->tracer.keep_calls = options->per_call || report->rows == ROWS_OF_CALLS;
    return true;
}

static bool narrow_globs(const region_list *regions, const word_list *excluded, struct error *err)
{
    bool has_glob = false;

    array_each (region, regions) {
        if (!region_is_glob(*region))
            continue;
        has_glob = true;
        array_each (pattern, excluded)
            if (!region_exclude(*region, *pattern, err))
                return false;
    }
    return has_glob || !excluded->count ||
           error_set(err, "--exclude has nothing to narrow: it needs --all, or a glob after -r");
}

/* Those of -r go first: where --all finds the same function, their inline sites then count. */
bool options_make_regions(const struct options *options, region_list *regions, struct error *err)
{
    array_each (text, &options->regions) {
        struct region *region = region_parse(*text, &options->region, err);
        if (!region)
            return false;
        array_push(regions, region);
    }
    array_each (object, &options->all_objects)
        array_push(regions, region_of_all(*object, &options->region));
    return narrow_globs(regions, &options->excluded, err);
}

void region_list_free(region_list *regions)
{
    array_each (region, regions)
        region_free(*region);
    array_free(regions);
}
