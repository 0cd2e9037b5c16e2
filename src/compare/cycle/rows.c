#include "rows.h"

#include "runner.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

unsigned side_count(const struct cycle_request *request)
{
    return request->commands[NEW] ? SIDES : 1;
}

enum side round_side(const struct round *round, unsigned turn)
{
    return (round->first + turn) % SIDES;
}

/* ---- The columns ---- */

/* Nothing in it may end the cell, open a quotation, or be a formula to a spreadsheet. */
static char *cell_text(const char *text)
{
    char *shown = text_printable(text);

    if (!*shown || !strchr("=+-@\"", *shown))
        return shown;

    char *escaped = text_format("\\x%02x%s", *shown, shown + 1);
    free(shown);
    return escaped;
}

/* Writes each of those characters as \xNN. */
static void write_escaped(const char *text, const char *characters, FILE *out)
{
    for (const char *at = text; *at; at++)
        fprintf(out, strchr(characters, *at) ? "\\x%02x" : "%c", *at);
}

static struct column *add_column(struct rows *rows, enum column_kind kind, const char *region,
                                 const char *event)
{
    char *label = kind == COLUMN_METRIC
                      ? text_copy(event)
                      : text_format("%s:%s%s", region, kind == COLUMN_SELF ? "self-" : "", event);

    array_push(&rows->columns, {.kind = kind,
                                .label = cell_text(label),
                                .region = text_copy(region),
                                .event = text_copy(event)});
    free(label);
    return &rows->columns.items[rows->columns.count - 1];
}

static void add_metric_column(struct rows *rows, const char *name)
{
    struct column *column = add_column(rows, COLUMN_METRIC, RESULT_WHOLE_PROGRAM, name);
    const struct metric *metric = metric_named(rows->request, name);

    column->is_void = metric ? !runs_undisturbed(rows->request) : rows->request->has_regions;
    if (metric && metric->unit != METRIC_COUNT)
        column->decimals = metric->unit == METRIC_SECONDS ? 9 : 6;
}

static bool is_among_metrics(const struct cycle_request *request, const char *event)
{
    for (size_t i = 0; i < request->metric_count; i++)
        if (strcmp(request->metrics[i], event) == 0)
            return true;
    return false;
}

static bool has_cut_short(const struct round *round, const char *region)
{
    for (enum side side = 0; side < SIDES; side++)
        if (measured_series(measurements_find(&round->runs[side].set, region), MEASURED_CUT_SHORT))
            return true;
    return false;
}

static void add_region_columns(struct rows *rows, enum column_kind kind, const struct round *round,
                               const char *region)
{
    if (kind == COLUMN_CALLS)
        add_column(rows, kind, region, MEASURED_CALLS);
    if (kind == COLUMN_CUT_SHORT && has_cut_short(round, region))
        add_column(rows, kind, region, MEASURED_CUT_SHORT);
    if (kind >= COLUMN_CALLS)
        return;
    array_each (event, &rows->request->counters->events)
        add_column(rows, kind, region, event->name);
    add_column(rows, kind, region, RESULT_TIME_EVENT);
}

/* The base's regions, and then those that only the new command has. */
static void add_columns_of_kind(struct rows *rows, enum column_kind kind, const struct round *round)
{
    const struct measurements *base = &round->runs[BASE].set;

    array_each (region, &base->regions)
        add_region_columns(rows, kind, round, (*region)->name);
    array_each (region, &round->runs[NEW].set.regions)
        if (!measurements_find(base, (*region)->name))
            add_region_columns(rows, kind, round, (*region)->name);
}

static void lay_out(struct rows *rows, const struct round *round)
{
    const struct cycle_request *request = rows->request;

    for (size_t i = 0; i < request->metric_count; i++)
        add_metric_column(rows, request->metrics[i]);
    if (request->has_regions) {
        for (enum column_kind kind = COLUMN_TOTAL; kind <= COLUMN_CUT_SHORT; kind++)
            add_columns_of_kind(rows, kind, round);
        return;
    }
    array_each (event, &request->counters->events)
        if (!is_among_metrics(request, event->name))
            add_column(rows, COLUMN_TOTAL, RESULT_WHOLE_PROGRAM, event->name);
    if (request->shows_program_time && !is_among_metrics(request, RESULT_TIME_EVENT))
        add_column(rows, COLUMN_TOTAL, RESULT_WHOLE_PROGRAM, RESULT_TIME_EVENT);
}

/* ---- Values ---- */

/* Takes the column's value in this run, and adds it to the set. */
static void take_value(struct column *column, const struct measured_run *run,
                       struct measurements *set)
{
    const struct measured_region *region = measurements_find(&run->set, column->region);
    const struct series *found = measured_series(region, column->event);
    const run_values *values = !found                        ? NULL
                               : column->kind == COLUMN_SELF ? &found->selves
                                                             : &found->totals;

    column->is_estimated = found && found->is_estimated;
    column->value = NAN;
    if (column->is_void)
        return;
    if (values && values->count)
        column->value = values->items[0];
    else if (region && column->kind == COLUMN_CUT_SHORT)
        column->value = 0;

    struct series *kept = measurements_series(set, column->region, column->event);
    measurements_add_value(set, column->kind == COLUMN_SELF ? &kept->selves : &kept->totals,
                           column->value);
    kept->is_estimated |= column->is_estimated;
    if (!kept->reason && (!found || found->reason))
        kept->reason = text_copy(found ? found->reason : "the region was not found");
}

static void keep_facts(struct measurements *set, const struct measurements *run)
{
    const char *before = set->facts[FACT_ENGINE], *now = run->facts[FACT_ENGINE];

    if (before && now && strcmp(before, now) != 0)
        say_note("some runs were measured by the %s engine and others by the %s engine, whose "
                 "costs differ; see the column `engine`",
                 before, now);
    for (enum fact fact = 0; fact < FACTS; fact++)
        if (!set->facts[fact] || (fact_is_of_any_run(fact) && measurements_fact_holds(run, fact)))
            measurements_set_fact(set, fact, run->facts[fact]);
    set->knows_cut_short = true;
}

static void keep(const struct rows *rows, enum side side, const struct measured_run *run)
{
    struct measurements *set = &rows->sets[side];

    array_each (column, &rows->columns)
        take_value(column, run, set);
    keep_facts(set, &run->set);
    array_each (region, &run->set.regions)
        if (rows->request->has_regions && !measurements_find(set, (*region)->name))
            say_note("%s has no column, since it was not there in the first run", (*region)->name);
}

/* ---- TSV ---- */

/* An option that was not given has no column. Every run has the same options. */
static bool shows_fact(const struct round *round, enum fact fact)
{
    if (fact == FACT_SKIP || fact == FACT_INHERIT)
        return measurements_fact_holds(&round->runs[BASE].set, fact);
    return fact == FACT_ENGINE || fact == FACT_CPU_MODEL || fact == FACT_LIBC ||
           fact == FACT_ENVIRONMENT || fact == FACT_ARGUMENTS || fact == FACT_GLOBS ||
           fact == FACT_UNCOUNTED_CHILDREN;
}

/* ministat stops at a header unless it is a comment. */
static void write_header(const struct rows *rows, const struct round *round)
{
    fputs("#run", rows->out);
    for (size_t i = 0; i < rows->columns.count; i++)
        fprintf(rows->out, "\t%s%s", rows->columns.items[i].label,
                i + 1 == rows->request->metric_count ? "\tcpu" : "");
    fputs("\testimated", rows->out);
    for (enum fact fact = 0; fact < FACTS; fact++)
        if (shows_fact(round, fact))
            fprintf(rows->out, "\t%s", fact_name(fact));
    fputs("\testimates", rows->out);
    fputs(side_count(rows->request) > 1 ? "\tside\n" : "\n", rows->out);
}

static void write_number(double value, int decimals, FILE *out)
{
    if (isfinite(value))
        fprintf(out, "\t%.*f", decimals, value);
    else
        fputs("\tn/a", out);
}

static void write_fact(enum fact fact, const char *value, FILE *out)
{
    char *cell = !value                   ? text_copy("n/a")
                 : fact == FACT_ARGUMENTS ? fact_digest(value)
                                          : cell_text(value);

    fputc('\t', out);
    write_escaped(cell, " ", out);
    free(cell);
}

/* The labels of the run's estimates, parted by commas. */
static char *list_estimates(const struct rows *rows)
{
    char *list = NULL;
    size_t size = 0;
    FILE *out = text_stream(&list, &size);

    array_each (column, &rows->columns) {
        if (!column->is_estimated)
            continue;
        if (ftell(out) > 0)
            fputc(',', out);
        write_escaped(column->label, ", ", out);
    }
    text_stream_close(out);
    return list;
}

static void write_row(const struct rows *rows, const struct round *round, enum side side)
{
    const struct measured_run *run = &round->runs[side];
    char *estimates = list_estimates(rows);

    fprintf(rows->out, "%" PRIu64, round->number);
    for (size_t i = 0; i < rows->columns.count; i++) {
        write_number(rows->columns.items[i].value, rows->columns.items[i].decimals, rows->out);
        if (i + 1 == rows->request->metric_count)
            write_number(round->cpu == NO_CPU ? NAN : (double)round->cpu, 0, rows->out);
    }
    fprintf(rows->out, "\t%d", *estimates != '\0');
    for (enum fact fact = 0; fact < FACTS; fact++)
        if (shows_fact(round, fact))
            write_fact(fact, run->set.facts[fact], rows->out);
    fprintf(rows->out, "\t%s", *estimates ? estimates : NO_WORDS);
    if (side_count(rows->request) > 1)
        fprintf(rows->out, "\t%s", side_name(side));
    fputc('\n', rows->out);
    free(estimates);
}

void rows_add(struct rows *rows, const struct round *round)
{
    if (rows->rounds++ == 0) {
        lay_out(rows, round);
        if (rows->out)
            write_header(rows, round);
    }
    for (unsigned turn = 0; turn < round->finished; turn++) {
        enum side side = round_side(round, turn);
        keep(rows, side, &round->runs[side]);
        if (rows->out)
            write_row(rows, round, side);
    }
}

void rows_note_failure(struct rows *rows, enum side side, const struct measured_run *run)
{
    if (run->has_failed)
        measurements_set_flag(&rows->sets[side], FACT_INCOMPLETE, true);
    else
        measurements_set_number(&rows->sets[side], FACT_EXIT_STATUS, (uint64_t)run->exit_status);
}

void rows_finish(const struct rows *rows)
{
    for (enum side side = 0; rows->out && rows->rounds && side < SIDES; side++)
        for (enum fact fact = FACT_EXIT_STATUS; fact < FACTS; fact++)
            if (measurements_fact_holds(&rows->sets[side], fact))
                fprintf(rows->out, "#%s=%s\n", fact_name(fact), rows->sets[side].facts[fact]);
}

static void summarise_side(const struct rows *rows, enum side side, FILE *out)
{
    const struct measurements *set = &rows->sets[side];
    struct cycle_summary summary = {.side = side_count(rows->request) > 1 ? side_name(side) : NULL,
                                    .command = set->name};

    array_each (column, &rows->columns) {
        if (column->is_void || column->kind > COLUMN_TOTAL)
            continue;
        const struct series *series =
            measured_series(measurements_find(set, column->region), column->event);
        struct summary_statistics stats =
            summary_statistics_of(series->totals.items, series->totals.count);
        if (stats.count)
            array_push(&summary.columns, {column->label, column->decimals, stats});
    }
    if (summary.columns.count)
        rows->request->write_summary(&summary, out);
    array_free(&summary.columns);
}

void rows_summarise(const struct rows *rows, FILE *out)
{
    for (enum side side = 0; rows->rounds && side < side_count(rows->request); side++)
        summarise_side(rows, side, out);
}

void rows_free(struct rows *rows)
{
    array_each (column, &rows->columns) {
        free(column->label);
        free(column->region);
        free(column->event);
    }
    array_free(&rows->columns);
}
