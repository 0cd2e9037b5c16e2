#include "cycle_options.h"

#include "destination.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_RUNS = 30 };

/* ---- Options that take more than storing ---- */

static bool take_sleep(void *ns, const char *text, struct error *err)
{
    return parse_duration(text, ns) ||
           error_set(err, "--sleep takes a time, such as 1, 2s or 500ms, not '%s'", text);
}

/* `err` says why it is no event, which stands unless it is close to a metric's name. */
static bool refuse_metric(const char *name, struct error *err)
{
    struct nearest nearest = {.wanted = name};

    for (size_t i = 0; metric_at(i); i++)
        nearest_offer(&nearest, metric_at(i)->name);
    if (nearest.best[0].name) {
        error_set(err, "unknown metric '%.100s'", name);
        nearest_suggest(&nearest, err);
    }
    return error_append(err, " (--metrics takes events, and the metrics of fnstat cycle --help)");
}

static bool add_metric(struct cycle_options *options, const char *name, struct error *err)
{
    array_each (known, &options->metrics)
        if (strcmp(*known, name) == 0)
            return true;
    if (!metric_find(name) && strcmp(name, RESULT_TIME_EVENT) != 0 &&
        !counter_check_name(name, err))
        return refuse_metric(name, err);
    array_push(&options->metrics, text_copy(name));
    return true;
}

static bool take_metrics(void *settings, const char *text, struct error *err)
{
    text_list names = {0};
    bool ok = true;

    counter_split_names(text, &names);
    if (!names.count)
        return error_set(err, "--metrics names nothing (fnstat cycle --help lists the metrics)");
    array_each (name, &names)
        ok = ok && add_metric(settings, *name, err);
    text_list_free(&names);
    return ok;
}

static bool take_other_command(void *member, const char *text, struct error *err)
{
    text_list *words = member;
    struct error cause;

    if (words->count)
        return error_set(err, "--vs is given twice: compare two commands at a time");
    return shell_words_split(text, words, &cause) ||
           error_set(err, "--vs '%.200s': %s", text, cause.text);
}

static bool take_limit(void *gate, const char *text, struct error *err)
{
    return compare_parse_limit(text, gate, err);
}

/* ---- The table ---- */

#define SETS(member) .offset = offsetof(struct cycle_options, member)

/* A row with a name and no help is the counting command's. */
static const struct flag entries[] = {
    {'n', "runs", "N", "how many runs, or pairs (30)", SETS(request.runs),
     FLAG_RANGE(1, CYCLE_MOST_RUNS), .heading = "Running"},
    {0, "warmup", "N", "runs that come first and give no row (1)", SETS(request.warmups),
     FLAG_RANGE(0, CYCLE_MOST_RUNS)},
    {'j', "jobs", "N", "runs at once, each on a physical core (1)", SETS(request.jobs),
     FLAG_RANGE(1, CYCLE_MOST_JOBS)},
    {0, "sleep", "T", "rest for T (1, 2s, 500ms) between runs", SETS(request.sleep_ns),
     .take = take_sleep},
    {0, "pin", NULL, "give a run one CPU, even if it has threads", SETS(request.pin)},
    {0, "no-pin", NULL, "give a run every CPU, even if it is serial", SETS(request.no_pin)},
    {.name = "user"},

    {0, "metrics", "A,B", "the whole program's columns: metrics or events", .take = take_metrics,
     .heading = "Measuring"},
    {.name = "region"},
    {.name = "all"},
    {.name = "exclude"},
    {.name = "skip"},
    {.name = "inherit"},
    {.name = "ignore-missing-regions"},
    {.name = "events"},
    {.name = "exact"},
    {.name = "engine"},

    {0, "vs", "'COMMAND'", "the new command, to compare with the base", SETS(other_command),
     .take = take_other_command, .heading = "Comparing"},
    {0, "fail-above", "PCT", "fail above this rise; or EVENT=PCT; repeatable", SETS(gate),
     .take = take_limit},
    {0, "self", NULL, "compare regions' self costs, not totals", SETS(gate.self)},
    {0, "per-call", NULL, "the cost of each call, however many there are", SETS(gate.per_call)},
    {0, "total", NULL, "totals alone, even if each call got dearer", SETS(gate.total)},
    {0, "force", NULL, "even if the two were not measured alike", SETS(gate.force)},

    {'o', "tsv", "FILE", "write the rows to FILE, not to standard output", SETS(request.tsv_path),
     .heading = "Output"},
    {0, "markdown", NULL, "print the comparison as Markdown, not the rows", SETS(markdown)},
    {0, "json", NULL, "print the comparison as JSON, not the rows", SETS(json)},
    {0, "show-output", NULL, "pass the program's output to standard error",
     SETS(request.show_output)},
    {.name = "verbose"},
    {.name = "help"},
};

static struct flag_table make_table(struct flag flags[COUNT_OF(entries)])
{
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        flags[i] = entries[i].help ? entries[i] : options_flag(entries[i].name);
        flags[i].heading = entries[i].heading;
    }
    return (struct flag_table){"fnstat cycle", flags, COUNT_OF(entries)};
}

int cycle_options_show_help(void)
{
    enum { WIDTH = 80 };
    struct flag flags[COUNT_OF(entries)];
    struct flag_table table = make_table(flags);
    char *after = text_copy("\nMetrics:\n ");

    for (size_t i = 0; metric_at(i); i++) {
        const char *name = metric_at(i)->name;
        bool fits = strlen(strrchr(after, '\n')) + strlen(name) <= WIDTH;
        text_append(&after, "%s %s", fits ? "" : "\n ", name);
    }
    text_append(&after,
                "\n\nExit status: 0, or that of the run that failed; 125 if fnstat fails. With\n"
                "--fail-above: 0 within the limit; 1 for a regression; 2 if it is too noisy to\n"
                "tell, not comparable or of unlike work; 125 if a run fails, or what is gated\n"
                "is missing, never ran or is n/a.\n");

    int status = flags_show_help(
        &table,
        "Usage: fnstat cycle [OPTIONS] [--] COMMAND [ARG...]\n"
        "\n"
        "Runs COMMAND many times, and prints a row of TSV for each run. With --vs,\n"
        "COMMAND is the base, and the two run in shuffled pairs and are compared.\n",
        after);
    free(after);
    return status;
}

/* ---- What they mean together ---- */

static const char *comparing_option(const struct cycle_options *options)
{
    return options->gate.has_limit  ? "--fail-above"
           : options->gate.self     ? "--self"
           : options->gate.per_call ? "--per-call"
           : options->gate.total    ? "--total"
           : options->gate.force    ? "--force"
           : options->markdown      ? "--markdown"
           : options->json          ? "--json"
                                    : NULL;
}

static bool check_comparing(const struct cycle_options *options, struct error *err)
{
    const struct options *counting = &options->counting;
    const char *path = options->request.tsv_path;

    if (!options->other_command.count && comparing_option(options))
        return error_set(err,
                         "%s needs a second command: add --vs 'NEW COMMAND', or save two cycles "
                         "with --tsv and compare them with fnstat diff",
                         comparing_option(options));
    if ((options->gate.self || options->gate.per_call) && !counting->regions.count &&
        !counting->all_objects.count)
        return error_set(err, "%s needs a region (-r or --all)",
                         options->gate.self ? "--self" : "--per-call");
    if (options->markdown && options->json)
        return error_set(err, "--markdown and --json are two formats: choose one");
    if ((options->markdown || options->json) && path && destinations_collide(path, NULL))
        return error_set(err, "--tsv %s is where the comparison goes: give it another file", path);
    return compare_check_options(&options->gate, err);
}

static bool resolve(struct cycle_options *options, struct error *err)
{
    struct cycle_request *request = &options->request;

    if (!options->counting.command.count)
        return error_set(err, "nothing to run: give a command (see fnstat cycle --help)");
    if (request->pin && request->no_pin)
        return error_set(err, "--pin and --no-pin contradict each other: choose one");
    if (!check_comparing(options, err) || !options_resolve(&options->counting, err))
        return false;
    request->commands[BASE] = options->counting.command.items;
    request->commands[NEW] = options->other_command.items;
    request->hides_run_status = options->gate.has_limit;
    request->writes_tsv = request->tsv_path || !(options->markdown || options->json);
    if (request->tsv_path && strcmp(request->tsv_path, "-") == 0)
        request->tsv_path = NULL;
    return true;
}

bool cycle_options_parse(int argc, char **argv, struct cycle_options *options, struct error *err)
{
    struct flag flags[COUNT_OF(entries)];
    struct flag_table table = make_table(flags);
    struct flag_parser parser = {&table, options, .operands = &options->counting.command};

    options->request = (struct cycle_request){.runs = DEFAULT_RUNS, .warmups = 1, .jobs = 1};
    return flags_parse(&parser, argc, argv, err) &&
           (options->counting.help || resolve(options, err));
}

void cycle_options_free(struct cycle_options *options)
{
    options_free(&options->counting);
    compare_options_free(&options->gate);
    text_list_free(&options->other_command);
    text_list_free(&options->metrics);
}
