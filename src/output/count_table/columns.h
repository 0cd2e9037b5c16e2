/* The columns of each kind of summary, and what stands in them. */
#pragma once

#include "cells.h"

enum field {
    FIELD_REGION,
    FIELD_COUNT, /* these two are of the column's event; the other fields are of the line's */
    FIELD_SELF_COUNT,
    FIELD_CALLS,
    FIELD_EVENT,
    FIELD_TOTAL,
    FIELD_SELF,
    FIELD_MEAN,
    FIELD_MIN,
    FIELD_P50,
    FIELD_P99,
    FIELD_MAX,
    FIELD_MAX_CALL,
    FIELD_PID,
    FIELD_TID,
    FIELD_THREAD,
    FIELD_CALL,
    FIELD_ENDING,
    FIELD_DEPTH,
    /* These are there only if they have something to tell. */
    FIELD_ESTIMATES,
    FIELD_EXIT_STATUS,
    FIELD_CRASHED_CHILDREN,
    FIELD_INTERRUPTED,
    FIELD_INCOMPLETE,
};

struct column {
    char *name;
    enum field field;
    size_t event;
};
typedef ARRAY(struct column) column_list;

/* What one line of a summary is about. */
struct line {
    const struct result_row *row;
    const struct result_call *call; /* with ROWS_OF_CALLS */
    const struct result_node *node; /* with ROWS_OF_TREE */
    uint32_t depth;                 /* likewise */
    uint32_t event;                 /* with stats */
};

/* The names of those of its row's counts that are estimates. The caller frees it. */
char *line_estimates(const struct result *result, const struct line *line);

/* Of the result, these two use only the events. */
column_list columns_shown(const struct result *result, const struct count_table_options *options);
/* Appends those without which a saved table would look better than its run was. */
void columns_add_caveats(column_list *columns, const struct result *result,
                         const struct count_table_options *options);
/* Those shown, and with stats each event too, which keeps a region's lines together. */
column_list columns_to_sort_by(const struct result *result,
                               const struct count_table_options *options);
void columns_free(column_list *columns);
const struct column *column_named(const column_list *columns, const char *name);

/* Not for FIELD_ESTIMATES. */
struct cell column_cell(const struct result *result, const struct column *column,
                        const struct line *line);
