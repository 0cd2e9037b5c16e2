/* fnstat diff: two saved results or profiles side by side, and the gate. */
#include "commands.h"
#include "compare/readers.h"
#include "destination.h"
#include "flags.h"
#include "linux/perf.h"
#include "output/comparison.h"
#include "output/html.h"

#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct diff_settings {
    struct compare_options options;
    word_list regions;
    text_list events;
    const char *output;
    bool markdown, json, help;
    operand_list paths;
};

static bool take_limit(void *settings, const char *text, struct error *err)
{
    return compare_parse_limit(text, &((struct diff_settings *)settings)->options, err);
}

static bool take_region(void *settings, const char *text, struct error *err)
{
    array_push(&((struct diff_settings *)settings)->regions, text);
    return *text || error_set(err, "the value of --region is empty");
}

static bool take_events(void *context, const char *text, struct error *err)
{
    struct diff_settings *settings = context;

    /* An empty list is time alone, as in counting. */
    for (const char *at = *text ? text : RESULT_TIME_EVENT;; at++) {
        at += strspn(at, " ");

        size_t length = counter_name_length(at);
        if (!length)
            return error_set(err, "the list of events '%.200s' has an empty name", text);
        array_push(&settings->events, text_copy_part(at, length));
        at += length;
        if (!*at)
            return true;
    }
}

#define SETS(member) .offset = offsetof(struct diff_settings, member)

static const struct flag flags[] = {
    {0, "fail-above", "PCT", "fail above this rise; or EVENT=PCT; repeatable", .take = take_limit,
     .heading = "What to compare"},
    {'r', "region", "R", "only this region or glob; repeatable", .take = take_region},
    {'e', "events", "A,B", "only these; a gate takes instructions, else time", .take = take_events},
    {0, "self", NULL, "self cost in place of total", SETS(options.self)},
    {0, "per-call", NULL, "the cost of each call, however many there are", SETS(options.per_call)},
    {0, "total", NULL, "totals alone, even if each call got dearer", SETS(options.total)},
    {0, "ignore-idle", NULL, "do not gate regions that neither side entered",
     SETS(options.ignores_idle)},
    {0, "force", NULL, "even if the two were not measured alike", SETS(options.force)},
    {0, "markdown", NULL, "for a pull request", SETS(markdown), .heading = "Output"},
    {0, "json", NULL, "for a script", SETS(json)},
    {'o', "output", "FILE", "write there; FILE.html is profiles' flame graph", SETS(output)},
    {'h', "help", NULL, "show this help", SETS(help)},
};
static const struct flag_table table = {"fnstat diff", flags, COUNT_OF(flags)};

static const char usage[] =
    "Usage: fnstat diff BASE NEW [OPTIONS]\n"
    "Compare two JSON results, cycle TSVs, summary CSVs or profile directories.\n\n"
    "  fnstat --exact --json -o new.json -r parse ./bench\n"
    "  fnstat diff base.json new.json --fail-above 1%\n";
static const char statuses[] =
    "\nWith --fail-above, the status is 0 within the limit, 1 for a regression, 2 if\n"
    "it is too noisy to tell, not comparable or of unlike work, and 125 if what is\n"
    "gated is missing, never ran or is n/a. Without it, the status is 0, or 125 if\n"
    "fnstat fails.\n";

static bool is_directory(const char *path)
{
    struct stat facts;

    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

static bool would_replace(const char *output, const char *input)
{
    return output && strcmp(output, "-") != 0 && strcmp(input, "-") != 0 &&
           (destinations_collide(output, input) || destination_is_in_profile(output, input));
}

static bool wants_page(const struct diff_settings *settings)
{
    const char *suffix = settings->output ? strrchr(settings->output, '.') : NULL;

    return suffix && (strcasecmp(suffix, ".html") == 0 || strcasecmp(suffix, ".htm") == 0);
}

static bool check_settings(const struct diff_settings *settings, struct error *err)
{
    char *const *paths = settings->paths.items;

    if (settings->paths.count != 3) /* with the NULL */
        return error_set(err, "diff takes two files or directories, BASE and NEW (see fnstat diff "
                              "--help; to measure diff(1), use fnstat -- diff)");
    if (settings->markdown && settings->json)
        return error_set(err, "--markdown and --json do not go together");
    if (strcmp(paths[0], "-") == 0 && strcmp(paths[1], "-") == 0)
        return error_set(err, "only one of BASE and NEW can be standard input");
    if (would_replace(settings->output, paths[0]) || would_replace(settings->output, paths[1]))
        return error_set(err, "-o %s would replace one of the files compared", settings->output);
    for (size_t i = 0; i < 2; i++)
        if (strcmp(paths[i], "-") != 0 && access(paths[i], F_OK) != 0)
            return error_from_errno(err, "cannot open %s", paths[i]);
    if (is_directory(paths[0]) != is_directory(paths[1]))
        return error_set(err,
                         "%s is a directory and %s is not; a profile compares only with another",
                         paths[!is_directory(paths[0])], paths[is_directory(paths[0])]);
    if (wants_page(settings) && !is_directory(paths[0]))
        return error_set(err, "a flame graph, which -o %s asks for, needs two profile directories",
                         settings->output);
    return true;
}

/* Frees the comparison, which is NULL after a failure. Returns the status, or -1 on failure. */
static int print_comparison(struct comparison *comparison, const struct diff_settings *settings,
                            const char *path, struct error *err)
{
    struct output *output = comparison ? output_open(path, err) : NULL;
    int status = -1;

    if (output) {
        FILE *out = output_stream(output);
        enum comparison_format format =
            path && strcmp(path, "-") != 0 ? COMPARISON_PLAIN : comparison_format_for(stdout);

        __fsetlocking(out, FSETLOCKING_BYCALLER); /* locks would take half the time */
        comparison_write(comparison,
                         settings->json       ? COMPARISON_JSON
                         : settings->markdown ? COMPARISON_MARKDOWN
                                              : format,
                         out);
        if (output_commit(output, err))
            status = comparison_status(comparison);
    }
    /* A log should show why the step failed, wherever the table went. */
    if (status >= 0 && settings->options.has_limit && (path || settings->json))
        comparison_say_verdict(comparison);
    output_close(output);
    comparison_free(comparison);
    return status;
}

static int diff_files(const struct diff_settings *settings, struct error *err)
{
    struct measurements sets[SIDES] = {0};
    int status = -1;

    if (measurements_load_both((const char *const *)settings->paths.items, sets, err))
        status = print_comparison(compare(&sets[BASE], &sets[NEW], &settings->options, err),
                                  settings, settings->output, err);
    measurements_free(&sets[BASE]);
    measurements_free(&sets[NEW]);
    return status;
}

static bool write_page(const struct diff_settings *settings, const struct profile *base,
                       const struct profile *changed, struct error *err)
{
    struct output *output = output_open(settings->output, err);

    if (output)
        html_write_difference(base, settings->paths.items[0], changed, settings->paths.items[1],
                              output_stream(output));
    return output_finish(output, err);
}

static int diff_profiles(const struct diff_settings *settings, struct error *err)
{
    const char *base_path = settings->paths.items[0], *changed_path = settings->paths.items[1];
    struct profile base = {0}, changed = {0};
    int status = -1;

    if (profile_load(base_path, &base, err) && profile_load(changed_path, &changed, err) &&
        (!wants_page(settings) || write_page(settings, &base, &changed, err)))
        status = print_comparison(
            compare_profiles(&base, base_path, &changed, changed_path, &settings->options, err),
            settings, wants_page(settings) ? NULL : settings->output, err);
    profile_free(&base);
    profile_free(&changed);
    return status;
}

static int run_diff(struct diff_settings *settings, struct error *err)
{
    if (settings->help)
        return flags_show_help(&table, usage, statuses);
    if (!check_settings(settings, err) || !compare_check_options(&settings->options, err))
        return -1;
    settings->options.regions = settings->regions.items;
    settings->options.region_count = settings->regions.count;
    settings->options.events = (const char *const *)settings->events.items;
    settings->options.event_count = settings->events.count;
    return is_directory(settings->paths.items[0]) ? diff_profiles(settings, err)
                                                  : diff_files(settings, err);
}

int diff_command(int argc, char **argv)
{
    struct diff_settings settings = {0};
    const struct flag_parser parser = {&table, &settings, &settings.paths, .takes_files = true};
    struct error err;
    int status = flags_parse(&parser, argc, argv, &err) ? run_diff(&settings, &err) : -1;

    compare_options_free(&settings.options);
    text_list_free(&settings.events);
    array_free(&settings.regions);
    array_free(&settings.paths);
    return status < 0 ? say_failure(&err) : status;
}
