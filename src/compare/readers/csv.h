/* A table of text: CSV, TSV or a table with borders, whatever stands above its header. */
#pragma once

#include "input_file.h"

#define NO_COLUMN SIZE_MAX

typedef ARRAY(char *) cell_list;

/* Start with {.file = file}. Cells have no quotes, and no blanks around them. */
struct csv {
    struct input_file *file;
    char separator;
    bool has_runs;     /* it is a cycle's, and not a summary */
    char *header_text; /* what `header` points into */
    cell_list header;
    size_t header_line;
    char *rest;          /* of the file, below the header */
    cell_list cells;     /* row by row */
    ARRAY(size_t) lines; /* one for each row */
    cell_list comments;  /* those below the header, each with its # */

    /* A line on which a number shows that decimals follow a point, or a comma; or 0. */
    size_t point_line, comma_line;
    char count_mark; /* one that a count has, which is hardly a fraction; or 0 */
};

/* Leaves the file as it is. */
bool csv_find_header(struct csv *csv);
/* Fails unless there is at least one. */
bool csv_read_rows(struct csv *csv, struct error *err);
void csv_drop_row(struct csv *csv, size_t row);
/* Drops a first or last row that sums the others. Call it after csv_scan_numbers. */
void csv_drop_totals(struct csv *csv, size_t name_column);
/* Whether it is empty, or a spreadsheet's word for a sum. */
bool csv_cell_means_total(const char *cell);
bool csv_read_facts(const struct csv *csv, struct measurements *set, struct error *err);
void csv_free(struct csv *csv);

/* The first of that name, in any letter case, or NO_COLUMN. */
size_t csv_column(const struct csv *csv, const char *name);

static inline char *csv_cell(const struct csv *csv, size_t row, size_t column)
{
    return csv->cells.items[row * csv->header.count + column];
}

/* Undoes, in place, what keeps a name from being a formula or a control character. */
char *csv_restore_name(char *cell);

/* Moves past the "self-" that an event's heading may start with, and says whether it did. */
bool csv_take_self(const char **heading);

bool read_summary_csv(struct csv *csv, struct measurements *set, struct error *err);
bool read_cycle_tsv(struct csv *csv, struct measurements *set, struct error *err);

/* ---- Numbers ---- */

enum number_kind { NUMBER_COUNT, NUMBER_NANOSECONDS, NUMBER_REAL };

struct number {
    double value; /* NAN for n/a */
    double rounding;
    bool is_estimated;
};

static inline enum number_kind count_kind(const char *event)
{
    return event_is_time(event) ? NUMBER_NANOSECONDS : NUMBER_COUNT;
}

bool csv_cell_is_missing(const char *cell);
/* Call for each column of numbers before any is read: it learns how the file writes decimals.
 * Returns false for one that holds only remarks. */
bool csv_scan_numbers(struct csv *csv, size_t column, bool holds_counts);
bool csv_read_number(const struct csv *csv, size_t row, size_t column, enum number_kind kind,
                     struct number *number, struct error *err);
