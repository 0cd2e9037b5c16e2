/* `fnstat run` and `fnstat attach`: from options to a saved profile and its report. */
#include "commands.h"

#include "count/tracer.h"
#include "flags.h"
#include "linux/supervisor.h"
#include "publish.h"
#include "sample/sample.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_FREQUENCY = 999, USUAL_ATTACH_SECONDS = 10, HIGHEST_FREQUENCY = 100000 };
enum { ATTACH_FLAGS = 3 };

struct settings {
    bool attaches, verbose, help;
    const char *directory;
    uint64_t frequency, least_latency, quantum_ms;
    word_list region_texts;
    operand_list command;
    struct sample_request request;
};

static bool take_callgraph(void *context, const char *text, struct error *err)
{
    for (enum callgraph callgraph = 0; callgraph < CALLGRAPHS; callgraph++) {
        if (strcmp(callgraph_name(callgraph), text) == 0) {
            ((struct settings *)context)->request.callgraph = callgraph;
            return true;
        }
    }
    return error_set(err, "--callgraph takes auto, fp, dwarf or none, not '%s'", text);
}

#define SETS(member) .offset = offsetof(struct settings, member)

/* `run` has all but the first ATTACH_FLAGS. */
static const struct flag flags[] = {
    {'p', "pid", "PID", "sample it and its descendants; A,B for several",
     SETS(request.targets.pids), .kind = FLAG_PIDS, .heading = "Attaching"},
    {0, "no-children", NULL, "leave out the children that it already has",
     SETS(request.targets.no_children)},
    {0, "duration", "T", "how long (10, 2s, 500ms); with CLIENT, at most",
     SETS(request.duration_ns), .kind = FLAG_DURATION},

    {'f', "freq", "HZ", "samples a second on each CPU, if not 999", SETS(frequency),
     FLAG_RANGE(1, HIGHEST_FREQUENCY), .heading = "Samples"},
    {0, "callgraph", "HOW", "find callers by auto, fp, dwarf or none", .take = take_callgraph},
    {'r', "region", "R", "keep only samples inside it; repeatable", SETS(region_texts),
     .kind = FLAG_REGIONS, .most = SAMPLE_MOST_REGIONS},
    {0, "no-inline", NULL, "give inlined code to the function that holds it",
     SETS(request.no_inline)},

    {0, "no-stat", NULL, "do not count events for the metrics", SETS(request.no_stat),
     .heading = "What else is collected"},
    {0, "no-wait", NULL, "do not follow waits", SETS(request.no_wait)},
    {0, "no-rss", NULL, "do not read resident memory", SETS(request.no_rss)},
    {0, "no-faults", NULL, "do not place page faults", SETS(request.no_faults)},
    {0, "mem-period", "N", "the period of IBS or PEBS samples", SETS(request.access_period),
     FLAG_RANGE(1, INT_MAX)},
    {0, "ldlat", "N", "only loads that take N cycles or more (30)", SETS(least_latency),
     FLAG_RANGE(1, UINT16_MAX)},
    {0, "mem-time-quantum", "MS", "the step of the accesses' timeline", SETS(quantum_ms),
     FLAG_RANGE(1, INT_MAX)},

    {'o', "outdir", "DIR", "save there, not in .fnstat/run_DATE_TIME", SETS(directory),
     .heading = "Other"},
    {'u', "user", "NAME", "run the command as this user", SETS(request.user)},
    {'V', "verbose", NULL, "say where debug data and regions are found", SETS(verbose)},
    {'h', "help", NULL, "show this help", SETS(help)},
};

static const struct flag_table attach_table = {"fnstat attach", flags, COUNT_OF(flags)};
static const struct flag_table run_table = {"fnstat run", flags + ATTACH_FLAGS,
                                            COUNT_OF(flags) - ATTACH_FLAGS};

static const char run_usage[] =
    "Usage: fnstat run [OPTIONS] [--] COMMAND [ARG...]\n"
    "Sample a command with all its threads and children, print a summary, and write\n"
    "the profile and its report.html to a new directory.\n";
static const char attach_usage[] =
    "Usage: fnstat attach -p PID [--duration T] [OPTIONS] [-- CLIENT [ARG...]]\n"
    "Sample a running process without stopping it: for 10 s, or while CLIENT runs.\n"
    "Print a summary, and write the profile and its report.html to a new directory.\n";

static bool check_frequency(struct sample_request *request, struct error *err)
{
    unsigned long most =
        file_read_number(HIGHEST_FREQUENCY, "/proc/sys/kernel/perf_event_max_sample_rate");

    if (!request->frequency)
        request->frequency = most && most < USUAL_FREQUENCY ? (unsigned)most : USUAL_FREQUENCY;
    return request->frequency <= most || error_set(err,
                                                   "--freq %u is above this kernel's limit of %lu "
                                                   "(sysctl kernel.perf_event_max_sample_rate)",
                                                   request->frequency, most);
}

static bool resolve(struct settings *settings, struct error *err)
{
    struct sample_request *request = &settings->request;

    request->command = settings->command.count ? settings->command.items : NULL;
    request->frequency = (unsigned)settings->frequency;
    request->least_latency = (unsigned)settings->least_latency;
    request->access_quantum_ns = MILLISECONDS(settings->quantum_ms);
    if (settings->attaches && !request->targets.pids.count)
        return error_set(err, "attach needs a process: fnstat attach -p PID");
    if (!settings->attaches && !request->command)
        return error_set(err, "run needs a command: fnstat run -- ./program");
    if (settings->directory && strcmp(settings->directory, "-") == 0)
        return error_set(err, "-o names a directory, so - is not standard output; "
                              "`fnstat report DIR` prints the page or an export");
    if (request->user && !request->command)
        return error_set(err, "--user is for a command that fnstat starts, and there is none");
    if (settings->region_texts.count && request->callgraph == CALLGRAPH_FP)
        say_note("with --callgraph fp, -r needs every function on the way to have a frame pointer");
    if (settings->attaches && !request->command && !request->duration_ns)
        request->duration_ns = SECONDS(USUAL_ATTACH_SECONDS);
    return check_frequency(request, err);
}

static bool check_libraries(const struct sample_request *request, struct error *err)
{
    return tracer_check_regions(&(struct tracer_request){.command = request->command,
                                                         .user = request->user,
                                                         .regions = request->regions,
                                                         .region_count = request->region_count},
                                err);
}

static int sample_into(const struct sample_request *request, struct folder *directory)
{
    struct profile profile = {0};
    struct error run_error, err;
    int status = 0;
    enum sample_outcome outcome = sample_run(request, &profile, &status, &run_error);

    if (outcome != SAMPLE_FAILED && !publish_new_profile(&profile, directory, &err))
        status = say_failure(&err);
    if (outcome != SAMPLE_DONE)
        status = say_failure(&run_error);
    profile_free(&profile);
    return status;
}

static int sample_under_supervisor(void *context)
{
    struct settings *settings = context;
    ARRAY(struct region *) regions = {0};
    struct folder *directory = NULL;
    struct error err;
    bool ok = true;

    array_each (text, &settings->region_texts) {
        struct region *region = ok ? region_parse(*text, &(struct region_options){0}, &err) : NULL;
        if ((ok = region != NULL))
            array_push(&regions, region);
    }
    settings->request.regions = regions.items;
    settings->request.region_count = regions.count;
    directory = ok ? profile_directory_new(settings->directory, &err) : NULL;

    int status = directory ? sample_into(&settings->request, directory) : say_failure(&err);
    folder_release(directory);
    array_each (region, &regions)
        region_free(*region);
    array_free(&regions);
    return status;
}

static int follow_command_line(struct settings *settings, int argc, char **argv)
{
    const struct flag_table *table = settings->attaches ? &attach_table : &run_table;
    struct flag_parser parser = {table, settings, &settings->command, .takes_files = false};
    struct error err;

    if (!flags_parse(&parser, argc, argv, &err))
        return say_failure(&err);
    if (settings->help)
        return flags_show_help(table, settings->attaches ? attach_usage : run_usage, "");
    say_set_verbose(settings->verbose);
    return resolve(settings, &err)
               ? supervisor_run(sample_under_supervisor, settings, settings->request.command)
               : say_failure(&err);
}

static int sample_command(bool attaches, int argc, char **argv)
{
    struct settings settings = {.attaches = attaches, .request.check_libraries = check_libraries};
    int status = follow_command_line(&settings, argc, argv);

    array_free(&settings.region_texts);
    array_free(&settings.command);
    array_free(&settings.request.targets.pids);
    return status;
}

int run_command(int argc, char **argv)
{
    return sample_command(false, argc, argv);
}

int attach_command(int argc, char **argv)
{
    return sample_command(true, argc, argv);
}
