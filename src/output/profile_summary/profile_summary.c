/* The summary from top to bottom. The overview, the threads and the waits have their own files. */
#include "output/profile_summary.h"

#include "screen.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MOST_HOTSPOTS = 10, WIDEST_OBJECT = 20, FEW_SAMPLES = 100, MOST_NOTES = 10 };

static const char *const part_titles[PROFILE_PARTS] = {
    [PART_STACKS] = "callers",
    [PART_KERNEL] = "samples in the kernel",
    [PART_STATES] = "thread states",
    [PART_WAIT_KINDS] = "kinds of wait",
    [PART_WAIT_STACKS] = "stacks of waits",
    [PART_THREAD_COUNTERS] = "threads' own counters",
    [PART_RESIDENT] = "resident memory",
    [PART_FREQUENCY] = "CPU frequency",
    [PART_FAULTS] = "page faults by function",
    [PART_ACCESSES] = "memory accesses",
};

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void write_title(const struct profile *profile, const struct screen *screen)
{
    char *command = text_for_shell(profile->command.items, profile->command.count);
    char *title = profile->attached_pid
                      ? text_format("Profile of process %d%s%s", profile->attached_pid,
                                    *command ? ": " : "", command)
                      : text_format("Profile of %s", command);
    bool is_cut = text_width(title) > screen->columns;

    fprintf(screen->out, "%.*s%s\n", (int)text_fitting(title, screen->columns - is_cut), title,
            is_cut ? "…" : "");
    free(title);
    free(command);
}

static void write_sampling(const struct profile *profile, const struct screen *screen)
{
    uint64_t kept = profile->samples.count, lost = profile->lost_samples;
    uint64_t taken = kept + profile->samples_outside + lost;
    char *loss = lost ? text_format("%" PRIu64 " more were lost (%.1f%%)", lost,
                                    100 * (double)lost / (double)taken)
                      : text_copy("none lost");

    screen_paragraph(screen, "  ", "%" PRIu64 " sample%s of %s at %u Hz; %s.", kept, plural(kept),
                     profile->event, profile->frequency, loss);
    free(loss);
    if (profile->regions.count) {
        char *regions = text_for_shell(profile->regions.items, profile->regions.count);
        screen_paragraph(screen, "  ", "Only those inside %s were kept; %" PRIu64 " fell outside.",
                         regions, profile->samples_outside);
        free(regions);
    }
    if (profile->lost_records)
        screen_paragraph(screen, "  ", "Records of other kinds that were lost: %" PRIu64 ".",
                         profile->lost_records);
    if (profile->exit_status > 0)
        screen_paragraph(screen, "  ", "The program ended with status %d.", profile->exit_status);
}

static void add_hotspot(struct table *table, const struct profile *profile, uint32_t index,
                        struct function_cost cost)
{
    const struct profile_function *function = &profile->functions.items[index];
    const char *path =
        function->object == PROFILE_NONE ? "" : profile->objects.items[function->object].path;

    screen_add_percent(table, cost.self, profile->samples.count);
    screen_add_percent(table, cost.total,
                       profile->why_missing[PART_STACKS] ? 0 : profile->samples.count);
    screen_add_time(table, cost.self * profile->sample_ns);
    table_add_and_free(table, text_shortened(function->name, table->room));
    table_add_and_free(table, text_shortened(text_file_name(path), WIDEST_OBJECT));
}

static void write_hotspots(const struct profile *profile, const struct function_cost *costs,
                           const function_list *hottest, const struct screen *screen)
{
    struct table table = screen_table(screen, 3);

    screen_heading(screen, "Hotspots");
    if (hottest->count == 0) {
        screen_paragraph(screen, "  ", "None: %s.",
                         profile->samples_outside ? "no sample fell inside the regions"
                         : profile->lost_samples  ? "every sample was lost"
                                                  : "it was on a CPU too briefly to be sampled");
        return;
    }
    table_add_column(&table, "self", ALIGN_RIGHT);
    table_add_column(&table, "total", ALIGN_RIGHT);
    table_add_column(&table, "time", ALIGN_RIGHT);
    table_add_column(&table, "function", ALIGN_LEFT);
    table_add_column(&table, "object", ALIGN_LEFT);
    for (size_t row; table_next_row(&table, hottest->count, &row);)
        add_hotspot(&table, profile, hottest->items[row], costs[hottest->items[row]]);
    if (profile->samples.count < FEW_SAMPLES)
        screen_paragraph(
            screen, "  ",
            "With so few samples these shares are rough: run for longer, or raise -f.");
}

static void write_observations(const struct profile *profile, const struct screen *screen)
{
    text_list observations = {0};

    profile_observe(profile, &observations);
    if (observations.count)
        screen_heading(screen, "Observations");
    array_each (sentence, &observations)
        screen_paragraph(screen, "  - ", "%s", *sentence);
    text_list_free(&observations);
}

static void write_notes(const struct profile *profile, const struct screen *screen)
{
    size_t shown = MIN(profile->notes.count, (size_t)MOST_NOTES);
    gap_list gaps = {0};

    for (size_t part = 0; part < PROFILE_PARTS; part++)
        if (profile->why_missing[part])
            array_push(&gaps, {part_titles[part], profile->why_missing[part], VALUE_MISSING});
    if (shown || gaps.count)
        screen_heading(screen, "Notes");
    for (size_t i = 0; i < shown; i++)
        screen_paragraph(screen, "  - ", "%s", profile->notes.items[i]);
    if (shown < profile->notes.count)
        screen_paragraph(screen, "  - ", "%zu more are in the report.",
                         profile->notes.count - shown);
    screen_explain_gaps(screen, &gaps, PROFILE_PARTS);
}

/* Beside a far hotter function that cannot be measured, such as a JIT's, one is no hotspot. */
static char *suggest_command(const struct profile *profile, const struct function_cost *costs,
                             const function_list *hottest)
{
    enum { FAR_HOTTER = 4 };
    uint64_t passed_over = 0;

    array_each (function, hottest) {
        if (costs[*function].self * FAR_HOTTER < passed_over)
            break;

        char *command = measure_command_beginning(profile, *function);
        if (command)
            return command;
        if (strcmp(profile->functions.items[*function].name, PROFILE_KERNEL) != 0)
            passed_over = MAX(passed_over, costs[*function].self);
    }
    return NULL;
}

/* The path and the command are for copying, so they are never wrapped or cut. */
static void write_next_steps(const struct profile *profile, const struct function_cost *costs,
                             const function_list *hottest, const char *page_path, FILE *out)
{
    char *command = suggest_command(profile, costs, hottest),
         *ending = measure_command_ending(profile);

    if (page_path || command)
        fputc('\n', out);
    if (page_path) {
        char *shown = text_printable(page_path);
        fprintf(out, "Report: %s\n", shown);
        free(shown);
    }
    if (command)
        fprintf(out, "To count the calls and cost of a hotspot exactly:\n  %s%s\n", command,
                ending);
    free(ending);
    free(command);
}

void profile_summary_write(const struct profile *profile, const char *page_path, size_t columns,
                           FILE *out)
{
    struct screen screen = {out, columns};
    struct function_cost *costs = profile_function_costs(profile);
    function_list hottest = {0};

    profile_rank_functions(profile, costs, &hottest);
    hottest.count = MIN(hottest.count, (size_t)MOST_HOTSPOTS);
    while (hottest.count > 0 && costs[hottest.items[hottest.count - 1]].self == 0)
        hottest.count--;

    write_title(profile, &screen);
    write_sampling(profile, &screen);
    summarise_metrics(profile, &screen);
    write_hotspots(profile, costs, &hottest, &screen);
    summarise_threads(profile, &screen);
    summarise_waits(profile, &screen);
    write_observations(profile, &screen);
    write_notes(profile, &screen);
    write_next_steps(profile, costs, &hottest, page_path, out);
    array_free(&hottest);
    free(costs);
}
