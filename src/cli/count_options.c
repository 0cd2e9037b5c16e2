/* The table of options, which both the parser and --help read. */
#include "count_options.h"

#include <stdlib.h>
#include <string.h>

/* ---- Options that take more than storing ---- */

static bool take_all(void *settings, const char *object, struct error *err)
{
    struct options *options = settings;

    if (object && !*object)
        return error_set(err,
                         "--all= names no object: give one, or --all alone for the executable");
    array_each (known, &options->all_objects)
        if (*known && object ? strcmp(*known, object) == 0 : *known == object)
            return true;
    array_push(&options->all_objects, object);
    return true;
}

/* Lists add up, as in perf. In perforator the last one wins. */
static bool take_events(void *settings, const char *text, struct error *err)
{
    struct options *options = settings;
    char *before = options->events;
    const char *kept = before && !options->report.as_perforator ? before : "";

    (void)err;
    options->events = text_format("%s%s%s", kept, *kept && *text ? "," : "", text);
    free(before);
    return true;
}

static bool take_skip(void *calls, const char *text, struct error *err)
{
    return parse_whole_number(text, calls) ||
           error_set(err, "--skip takes a number of calls, not '%s'", text);
}

static bool take_engine(void *settings, const char *text, struct error *err)
{
    struct options *options = settings;
    static const char *const names[] = {[ENGINE_AUTO] = "auto",
                                        [ENGINE_TRAP] = "trap",
                                        [ENGINE_JUMP] = "jump",
                                        [ENGINE_EXACT] = "exact"};

    for (size_t engine = 0; engine < COUNT_OF(names); engine++) {
        if (strcmp(names[engine], text) == 0) {
            options->tracer.engine = (enum engine_choice)engine;
            return true;
        }
    }
    error_set(err, "unknown engine '%s'", text);
    for (size_t engine = 0; engine < COUNT_OF(names); engine++)
        error_append(err, "%s%s", engine == 0 ? ": choose from " : ", ", names[engine]);
    return false;
}

/* ---- The table ---- */

#define SETS(member) .offset = offsetof(struct options, member)

static const struct flag entries[] = {
    {'r', "region", "R", "measure this region; repeatable", SETS(regions), .kind = FLAG_REGIONS,
     .most = TRACER_MOST_REGIONS,
     .heading = "Regions (sum, ns::f, libc:malloc, 'json_*', a.c:18-a.c:23, 0x1139-0x1160)"},
    {0, "all", "OBJECT", "every function of the executable, or of OBJECT", .take = take_all,
     .value_is_optional = true},
    {0, "exclude", "GLOB", "leave these out of --all and globs; repeatable", SETS(excluded),
     .kind = FLAG_WORDS},
    {0, "skip", "N", "leave out each region's first N calls", SETS(tracer.skip), .take = take_skip},
    {0, "inherit", NULL, "count threads and processes that a call starts", SETS(tracer.inherit)},
    {0, "exclude-clones", NULL, "leave out .constprop and .isra clones",
     SETS(region.exclude_clones)},
    {0, "ignore-missing-regions", NULL, "make a region that is never found a note",
     SETS(tracer.ignore_missing_regions)},
    {0, "range-inner-delim", "S", "what stands between a range's ends, if not -",
     SETS(region.range_delimiter)},

    {'e', "events", "A,B", "count these, not the defaults; '' is time alone", .take = take_events,
     .heading = "Events"},
    {'g', "group", "A,B", "also count these, always together; repeatable", SETS(groups),
     .kind = FLAG_WORDS},
    {'l', "list", "TYPE", "list hardware, software, cache, trace or pmu", SETS(list_type)},
    {0, "kernel", NULL, "count in the kernel too", SETS(counters.kernel)},
    {0, "hypervisor", NULL, "count in the hypervisor too", SETS(counters.hypervisor)},
    {0, "exclude-user", NULL, "do not count in user code", SETS(counters.exclude_user)},

    {'s', "summary", NULL, "one table at the end, not one after each call", SETS(summary),
     .heading = "Output"},
    {0, "stats", NULL, "total, self, mean, min, p50, p99 and max", SETS(report.stats)},
    {0, "per-call", NULL, "a summary row for each call", SETS(per_call)},
    {0, "per-thread", NULL, "a summary row for each region and thread", SETS(per_thread)},
    {0, "tree", NULL, "regions as the call tree in which they ran", SETS(tree)},
    {0, "sort-key", "K", "sort by column K, not by the first event", SETS(report.sort_key)},
    {0, "reverse-sort", NULL, "smallest first", SETS(report.reverse_sort)},
    {0, "no-sort", NULL, "keep the order of finishing", SETS(report.no_sort)},
    {0, "csv", NULL, "CSV in place of tables", SETS(report.csv)},
    {0, "json", NULL, "everything as JSON, with facts on the machine", SETS(json)},
    {'o', "output", "FILE", "write to FILE, not to standard output", SETS(output_path)},
    {0, "trace", "FILE", "write each call to FILE too, for Perfetto", SETS(trace_path)},

    {'p', "pid", "PID", "attach, descendants included; A,B for several", SETS(tracer.targets.pids),
     .kind = FLAG_PIDS, .heading = "Running"},
    {0, "no-children", NULL, "leave out the children that it already has",
     SETS(tracer.targets.no_children)},
    {0, "duration", "T", "detach after T (10, 2s, 500ms), not at Ctrl-C", SETS(tracer.duration_ns),
     .kind = FLAG_DURATION},
    {'u', "user", "NAME", "run COMMAND as this user", SETS(tracer.user)},
    {0, "engine", "NAME", "how calls are caught: auto, trap, jump or exact", .take = take_engine},
    {0, "exact", NULL, "count instructions and branches in software", SETS(exact)},
    {0, "raw", NULL, "do not subtract the probes' own cost", SETS(tracer.raw)},
    {0, "perforator", NULL, "take and print what perforator does", SETS(report.as_perforator)},
    {'V', "verbose", NULL, "show sites, the engine and scaling", SETS(verbose)},
    {'v', "version", NULL, "show the version", SETS(version)},
    {'h', "help", NULL, "show this help", SETS(help)},
};

static const struct flag_table table = {"fnstat", entries, COUNT_OF(entries)};

struct flag options_flag(const char *name)
{
    const struct flag *flag = entries;

    while (flag < entries + COUNT_OF(entries) - 1 && strcmp(flag->name, name) != 0)
        flag++;
    return *flag;
}

int options_show_help(void)
{
    return flags_show_help(
        &table,
        "Usage: fnstat [OPTIONS] [--] COMMAND [ARG...]\n"
        "       fnstat [OPTIONS] -p PID [--duration T]\n"
        "       fnstat regions BINARY [PATTERN]    list what can be measured\n"
        "       fnstat run | attach | report       sample a whole program; an HTML report\n"
        "       fnstat cycle | diff                repeat, compare, gate regressions\n"
        "       fnstat doctor                      check what this machine can do\n"
        "\n"
        "Counts perf events in functions or line ranges of an unmodified program,\n"
        "or in the whole of it if no region is given. Try: fnstat -s -r main ./a.out\n",
        "\nExit status: the program's own; 125 if fnstat fails; 126 if COMMAND cannot be\n"
        "run; 127 if it is not found. The manual is fnstat(1).\n");
}

bool options_parse(int argc, char **argv, struct options *options, struct error *err)
{
    struct flag_parser parser = {&table, options, &options->command,
                                 .as_perforator = &options->report.as_perforator};

    return flags_parse(&parser, argc, argv, err);
}

void options_free(struct options *options)
{
    array_free(&options->command);
    array_free(&options->regions);
    array_free(&options->all_objects);
    array_free(&options->excluded);
    array_free(&options->groups);
    array_free(&options->tracer.targets.pids);
    free(options->events);
}
