/* A summary CSV, which is one run. Rows for each call or thread are parts of that run, and are
 * summed: they share its machine and its moment, so they say nothing of the next run. */
#include "csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct event_column {
    size_t index;
    const char *event; /* NULL under --stats, where a cell names it */
    bool is_self;
    enum number_kind kind;
};

struct reader {
    struct csv *csv;
    struct measurements *set;
    struct error *err;
    ARRAY(struct event_column) columns;
    size_t region, event, calls, ending, estimates; /* columns; only the first must be there */
    bool has_parts;
    const char *calls_event;
};

/* ---- Columns ---- */

static bool is_label(const char *name)
{
    static const char *const labels[] = {"",    "region", "calls",  "call",     "pid",
                                         "tid", "thread", "ending", "estimates"};

    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (same_name(name, labels[i]))
            return true;
    return fact_named(name) != FACTS;
}

static void add_column(struct reader *reader, struct event_column column)
{
    array_each (earlier, &reader->columns)
        if (earlier->event == column.event && earlier->is_self == column.is_self)
            return; /* an event that is in two groups */
    array_push(&reader->columns, column);
}

static bool find_event_columns(struct reader *reader)
{
    struct csv *csv = reader->csv;

    for (size_t i = 0; i < csv->header.count; i++) {
        const char *name = csv_restore_name(csv->header.items[i]);
        bool is_self = csv_take_self(&name);

        if (is_label(name) || (!csv_scan_numbers(csv, i, true) && !event_is_known(name)))
            continue;
        add_column(reader, (struct event_column){i, measurements_event(reader->set, name), is_self,
                                                 count_kind(name)});
        if (!input_file_check_size(csv->file, reader->set, reader->err))
            return false;
    }
    return true;
}

static bool find_stats_columns(struct reader *reader)
{
    struct csv *csv = reader->csv;
    size_t total = csv_column(csv, "total"), self = csv_column(csv, "self");

    if (total == NO_COLUMN)
        return input_file_fail(csv->file, csv->header_line, reader->err,
                               "the header has `event` but no `total`");
    add_column(reader, (struct event_column){.index = total});
    if (self != NO_COLUMN)
        add_column(reader, (struct event_column){.index = self, .is_self = true});
    array_each (column, &reader->columns)
        csv_scan_numbers(csv, column->index, true);
    return true;
}

/* ---- Rows ---- */

static bool is_listed_estimate(const struct reader *reader, size_t row, const char *event,
                               const char *suffix)
{
    const char *at =
        reader->estimates == NO_COLUMN ? "" : csv_cell(reader->csv, row, reader->estimates);

    for (size_t length = 0; *(at += strspn(at, " ")); at += length) {
        length = strcspn(at, " ");
        if (length == strlen(event) + strlen(suffix) &&
            strncasecmp(at, event, strlen(event)) == 0 &&
            strncasecmp(at + strlen(event), suffix, strlen(suffix)) == 0)
            return true;
    }
    return false;
}

static bool add_number(struct reader *reader, size_t row, struct series *series, bool is_self,
                       struct number number)
{
    run_values *values = is_self ? &series->selves : &series->totals;

    series->is_repeatable |= is_listed_estimate(reader, row, series->event, RESULT_REPEATABLE);
    series->is_estimated |= number.is_estimated || series->is_repeatable ||
                            is_listed_estimate(reader, row, series->event, "");
    if (!values->count) {
        measurements_add_value(reader->set, values, number.value);
        series->rounding = fmax(series->rounding, number.rounding);
    } else if (reader->has_parts) {
        values->items[0] += number.value;
        series->rounding += number.rounding;
    } else if (islessgreater(values->items[0], number.value)) {
        return input_file_fail(reader->csv->file, reader->csv->lines.items[row], reader->err,
                               "the region '%.200s' comes again, with another value of %.100s",
                               csv_cell(reader->csv, row, reader->region), series->event);
    }
    return true;
}

/* With no `calls` column a row is a call, unless it is that of a region that had none. */
static bool add_calls(struct reader *reader, size_t row, struct measured_region *region,
                      bool has_cost)
{
    struct number calls = {.value = has_cost};

    if (reader->calls != NO_COLUMN &&
        !csv_read_number(reader->csv, row, reader->calls, NUMBER_COUNT, &calls, reader->err))
        return false;
    return add_number(reader, row, measured_series_for(region, reader->calls_event), false, calls);
}

static bool read_row(struct reader *reader, size_t row)
{
    const struct csv *csv = reader->csv;
    const char *name = csv_restore_name(csv_cell(csv, row, reader->region)), *event = NULL;
    bool has_cost = false;

    if (reader->event != NO_COLUMN)
        event = measurements_event(reader->set, csv_cell(csv, row, reader->event));
    if (!*name || (event && !*event))
        return input_file_fail(csv->file, csv->lines.items[row], reader->err, "the row names no %s",
                               *name ? "event" : "region");

    struct measured_region *region = measurements_region(reader->set, name);
    array_each (column, &reader->columns) {
        struct series *series = measured_series_for(region, event ? event : column->event);
        enum number_kind kind = event ? count_kind(event) : column->kind;
        struct number number;

        if (!csv_read_number(csv, row, column->index, kind, &number, reader->err) ||
            !add_number(reader, row, series, column->is_self, number))
            return false;
        has_cost |= number.value > 0;
    }
    /* Under --stats, each event's row repeats the calls. */
    if (event && event != region->series.items[0].event)
        return true;
    if (reader->ending != NO_COLUMN &&
        !same_name(csv_cell(csv, row, reader->ending), result_ending_name(CALL_RETURNED)) &&
        !add_number(reader, row, measurements_series(reader->set, name, MEASURED_CUT_SHORT), false,
                    (struct number){.value = 1}))
        return false;
    return add_calls(reader, row, region, has_cost);
}

bool read_summary_csv(struct csv *csv, struct measurements *set, struct error *err)
{
    struct reader reader = {.csv = csv,
                            .set = set,
                            .err = err,
                            .region = csv_column(csv, "region"),
                            .event = csv_column(csv, "event"),
                            .calls = csv_column(csv, MEASURED_CALLS),
                            .ending = csv_column(csv, "ending"),
                            .estimates = csv_column(csv, "estimates")};

    /* A function that is called through another appears below itself, so its nodes do not add up.
     */
    if (csv_column(csv, "depth") != NO_COLUMN)
        return input_file_fail(csv->file, csv->header_line, err,
                               "this is a call tree; save it without --tree, or with --json");
    reader.has_parts = csv_column(csv, "tid") != NO_COLUMN ||
                       (reader.calls == NO_COLUMN && reader.event == NO_COLUMN);
    if (reader.calls != NO_COLUMN)
        csv_scan_numbers(csv, reader.calls, true);

    bool ok = reader.event == NO_COLUMN ? find_event_columns(&reader) : find_stats_columns(&reader);
    csv_drop_totals(csv, reader.region);
    array_each (column, &reader.columns)
        if (column->is_self && column->event) /* only --all has such columns */
            measurements_set_fact(set, FACT_GLOBS, "--all");
    set->knows_cut_short = reader.ending != NO_COLUMN;
    ok = ok && csv_read_facts(csv, set, err);
    reader.calls_event = measurements_event(set, MEASURED_CALLS);
    for (size_t row = 0; ok && row < csv->lines.count; row++)
        ok = read_row(&reader, row) && input_file_check_size(csv->file, set, err);
    array_free(&reader.columns);
    return ok;
}
