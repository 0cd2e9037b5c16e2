/* A table of text, whatever separates its cells and whatever stands above its header. */
#ifndef FNSTAT_COMPARE_READERS_CSV_H
#define FNSTAT_COMPARE_READERS_CSV_H

#include "input_file.h"

#define NO_COLUMN SIZE_MAX

typedef ARRAY(char *) cell_list;

/* Start with {.source = source}. Cells have no quotes, and no blanks around them. */
struct grid {
    struct source *source;
    char separator;
    bool has_runs;     /* it is a cycle's, and not a summary */
    char *header_text; /* what `header` points into */
    cell_list header;
    size_t header_line;
    char *rest;          /* of the source, below the header */
    cell_list cells;     /* row by row */
    ARRAY(size_t) lines; /* one for each row */
    cell_list comments;  /* those below the header, each with its # */

    /* A line on which a number shows that decimals follow a point, or a comma; or 0. */
    size_t point_line, comma_line;
    char count_mark; /* one that a count has, which is hardly a fraction; or 0 */
};

/* Leaves the source as it is. */
bool grid_find_header(struct grid *grid);
/* Fails unless there is at least one. */
bool grid_read_rows(struct grid *grid, struct error *err);
void grid_drop_row(struct grid *grid, size_t row);
/* Drops a first or last row that sums the others. Call it after the surveys. */
void grid_drop_totals(struct grid *grid, size_t name_column);
/* Whether it is empty, or a spreadsheet's word for a sum. */
bool cell_means_total(const char *cell);
bool grid_read_facts(const struct grid *grid, struct measurements *set, struct error *err);
void grid_free(struct grid *grid);

/* The first of that name, in any letter case, or NO_COLUMN. */
size_t grid_column(const struct grid *grid, const char *name);

static inline char *grid_cell(const struct grid *grid, size_t row, size_t column)
{
    return grid->cells.items[row * grid->header.count + column];
}

/* Undoes, in place, what keeps a name from being a formula or a control character. */
char *grid_restore_name(char *cell);

/* Moves past the "self-" that an event's heading may start with, and says whether it did. */
bool grid_take_self(const char **heading);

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

bool cell_is_missing(const char *cell);
/* Call for each column of numbers before any is read: it learns how the file writes decimals.
 * Returns false for one that holds only remarks. */
bool grid_survey(struct grid *grid, size_t column, bool holds_counts);
bool grid_number(const struct grid *grid, size_t row, size_t column, enum number_kind kind,
                 struct number *number, struct error *err);

#endif
