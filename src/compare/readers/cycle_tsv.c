/* A cycle's TSV: a row for each run, and a column for each metric, or region and event. */
#include "csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct run {
    double number;
    size_t row;
};

struct value_column {
    size_t index;
    struct measured_region *region;
    const char *event;
    bool is_self;
    enum number_kind kind;
};

struct reader {
    struct csv *csv;
    struct measurements *set;
    struct error *err;
    ARRAY(struct value_column) columns;
    ARRAY(struct run) runs;
    size_t estimates;     /* that column; without it, `is_estimated` must stand for every other */
    struct map estimated; /* headings, by their hashes */
    bool is_estimated;
    struct map regions; /* those with a column of calls, by name_hash */
};

/* ---- REGION:EVENT ---- Either may hold colons. */

static void add_regions_with_calls(struct reader *reader)
{
    array_each (name, &reader->csv->header) {
        char *colon = strrchr(*name, ':');

        if (colon && same_name(colon + 1, MEASURED_CALLS)) {
            *colon = '\0';
            map_put(&reader->regions, name_hash(*name), measurements_region(reader->set, *name));
            *colon = ':';
        }
    }
}

static char *colon_before(char *name, const char *end)
{
    return memrchr(name, ':', (size_t)(end - name));
}

/* Its own spelling, if it is a known region in any letter case; else NULL. */
static const char *known_region(const struct reader *reader, const char *name)
{
    const struct measured_region *region = measurements_find(reader->set, name);

    if (!region)
        region = map_get(&reader->regions, name_hash(name));
    if (same_name(name, RESULT_WHOLE_PROGRAM))
        return RESULT_WHOLE_PROGRAM;
    return region && same_name(region->name, name) ? region->name : NULL;
}

static char *colon_after_known_region(const struct reader *reader, char *name)
{
    enum { MOST_COLONS_IN_EVENT = 8 };
    char *colon = strrchr(name, ':');

    for (int i = 0; colon && i < MOST_COLONS_IN_EVENT; i++, colon = colon_before(name, colon)) {
        *colon = '\0';
        bool is_known = known_region(reader, name);
        *colon = ':';
        if (is_known)
            return colon;
    }
    return NULL;
}

/* Where the columns of calls were deleted: an event is a word, or a tracepoint's two, the second of
 * which has an underscore; and then perhaps modifiers. */
static char *colon_by_shape(char *name)
{
    char *colon = strrchr(name, ':'), *earlier = colon ? colon_before(name, colon) : NULL;

    if (earlier && !colon[1 + strspn(colon + 1, "ukhUKH")]) {
        colon = earlier;
        earlier = colon_before(name, colon);
    }
    if (earlier && earlier > name && earlier[-1] != ':' && strchr(colon, '_') &&
        !strpbrk(colon, "/."))
        return earlier;
    return colon;
}

static struct value_column split_column(struct reader *reader, size_t index)
{
    char *name = reader->csv->header.items[index];
    char *colon = colon_after_known_region(reader, name);

    if (!colon && !(colon = colon_by_shape(name)))
        return (struct value_column){index, measurements_region(reader->set, RESULT_WHOLE_PROGRAM),
                                     measurements_event(reader->set, name), false, NUMBER_REAL};

    const char *event = colon + 1;
    bool is_self = csv_take_self(&event);
    *colon = '\0';
    const char *known = known_region(reader, name);
    struct measured_region *region = measurements_region(reader->set, known ? known : name);
    *colon = ':';
    return (struct value_column){index, region, measurements_event(reader->set, event), is_self,
                                 count_kind(event)};
}

/* ---- Columns ---- */

/* A cycle leaves out the columns of options that were not given. */
static bool read_facts(struct reader *reader)
{
    const struct csv *csv = reader->csv;
    struct measurements *set = reader->set;
    size_t cpu = csv_column(csv, "cpu");

    if (csv_column(csv, fact_name(FACT_ENGINE)) != NO_COLUMN) {
        measurements_set_flag(set, FACT_RAW, false);
        measurements_set_number(set, FACT_SKIP, 0);
        measurements_set_flag(set, FACT_INHERIT, false);
        measurements_set_flag(set, FACT_ATTACHED, false);
        measurements_set_fact(set, FACT_OPTIONS, NO_WORDS);
    }
    if (cpu != NO_COLUMN && reader->runs.count > 1)
        measurements_set_flag(set, FACT_PINNED,
                              !csv_cell_is_missing(csv_cell(
                                  csv, reader->runs.items[reader->runs.count - 1].row, cpu)));
    set->knows_cut_short =
        reader->estimates != NO_COLUMN; /* the two came into the format together */
    return csv_read_facts(csv, set, reader->err);
}

/* Each cell lists the headings of its row's estimates, parted by commas. */
static void read_estimates(struct reader *reader)
{
    const struct csv *csv = reader->csv;

    for (size_t row = 0; row < csv->lines.count; row++) {
        for (char *rest = csv_cell(csv, row, reader->estimates); rest;) {
            char *heading = csv_restore_name(strsep(&rest, ","));
            map_put(&reader->estimated, name_hash(heading), heading);
        }
    }
}

static bool read_sides(struct reader *reader, size_t column)
{
    const struct csv *csv = reader->csv;

    for (size_t row = 1; row < csv->lines.count; row++)
        if (!same_name(csv_cell(csv, row, column), csv_cell(csv, 0, column)))
            return input_file_fail(
                csv->file, csv->lines.items[row], reader->err,
                "this has both sides of a cycle --vs; keep the rows of one `side`");
    return true;
}

static bool take_column(struct reader *reader, size_t column)
{
    struct csv *csv = reader->csv;
    const char *name = csv->header.items[column];

    if (!*name || same_name(name, "run") || same_name(name, "cpu") || column == reader->estimates ||
        fact_named(name) != FACTS)
        return true;
    if (same_name(name, "side"))
        return read_sides(reader, column);
    if (same_name(name, "estimated")) {
        for (size_t row = 0; row < csv->lines.count; row++)
            reader->is_estimated |= strchr("0nN", *csv_cell(csv, row, column)) == NULL;
    } else if (csv_scan_numbers(csv, column, strchr(name, ':')) || strchr(name, ':') ||
               event_is_known(name)) {
        array_push(&reader->columns, split_column(reader, column));
    }
    return input_file_check_size(csv->file, reader->set, reader->err);
}

/* ---- Rows ---- */

/* Rows that a spreadsheet has added at the end, with a word in place of the run's number. */
static void drop_statistics(struct csv *csv)
{
    size_t column = csv_column(csv, "run");

    while (column != NO_COLUMN && csv->lines.count > 1) {
        const char *cell = csv_cell(csv, csv->lines.count - 1, column);

        if (!*cell || !(csv_cell_means_total(cell) || same_name(cell, "average") ||
                        same_name(cell, "mean") || same_name(cell, "median")))
            return;
        csv_drop_row(csv, csv->lines.count - 1);
    }
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(((const struct run *)a)->number, ((const struct run *)b)->number);
}

static int compare_rows(const void *a, const void *b)
{
    return COMPARE(((const struct run *)a)->row, ((const struct run *)b)->row);
}

/* Rows that were sorted by a value would look like drift, so they go back in the order run.
 * Numbers that come twice are of cycles that were joined, whose order is the file's. */
static bool order_runs(struct reader *reader)
{
    const struct csv *csv = reader->csv;
    size_t column = csv_column(csv, "run");

    if (column != NO_COLUMN)
        csv_scan_numbers(reader->csv, column, true);
    for (size_t row = 0; row < csv->lines.count; row++) {
        struct number number = {.value = (double)row};

        if (column != NO_COLUMN &&
            !csv_read_number(csv, row, column, NUMBER_COUNT, &number, reader->err))
            return false;
        if (isnan(number.value))
            return input_file_fail(csv->file, csv->lines.items[row], reader->err,
                                   "the row has no run number; delete it if it is a sum or a mean");
        array_push(&reader->runs, (struct run){number.value, row});
    }
    array_sort(&reader->runs, compare_numbers);
    for (size_t i = 1; i < reader->runs.count; i++) {
        if (reader->runs.items[i].number == reader->runs.items[i - 1].number) {
            array_sort(&reader->runs, compare_rows);
            break;
        }
    }
    return true;
}

static bool read_column(struct reader *reader, const struct value_column *column)
{
    struct series *series = measured_series_for(column->region, column->event);
    run_values *values = column->is_self ? &series->selves : &series->totals;
    const char *heading = reader->csv->header.items[column->index];

    if (values->count) /* an event that is in two groups */
        return true;
    series->is_estimated |= reader->estimates == NO_COLUMN
                                ? reader->is_estimated
                                : map_get(&reader->estimated, name_hash(heading)) != NULL;
    array_each (run, &reader->runs) {
        struct number number;

        if (!csv_read_number(reader->csv, run->row, column->index, column->kind, &number,
                             reader->err))
            return false;
        measurements_add_value(reader->set, values, number.value);
        series->rounding = fmax(series->rounding, number.rounding);
        series->is_estimated |= number.is_estimated;
    }
    return true;
}

bool read_cycle_tsv(struct csv *csv, struct measurements *set, struct error *err)
{
    struct reader reader = {
        .csv = csv, .set = set, .err = err, .estimates = csv_column(csv, "estimates")};
    bool ok = true;

    array_each (name, &csv->header)
        *name = csv_restore_name(*name);
    drop_statistics(csv);
    add_regions_with_calls(&reader);
    for (size_t i = 0; ok && i < csv->header.count; i++)
        ok = take_column(&reader, i);
    ok = ok && order_runs(&reader) && read_facts(&reader);
    if (reader.estimates != NO_COLUMN)
        read_estimates(&reader);
    for (size_t i = 0; ok && i < reader.columns.count; i++)
        ok = read_column(&reader, &reader.columns.items[i]);
    array_free(&reader.columns);
    array_free(&reader.runs);
    map_free(&reader.estimated);
    map_free(&reader.regions);
    return ok;
}
