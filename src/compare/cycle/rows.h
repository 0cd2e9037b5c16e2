/* A cycle's columns, and its rows as TSV and as measurements. */
#pragma once

#include "measured_run.h"

enum column_kind { COLUMN_METRIC, COLUMN_TOTAL, COLUMN_SELF, COLUMN_CALLS, COLUMN_CUT_SHORT };

struct column {
    enum column_kind kind;
    char *label; /* printable */
    char *region, *event;
    int decimals;
    bool is_void; /* it cannot be had in this cycle, and is in no set */

    /* In the row that was last added. */
    double value;
    bool is_estimated;
};

/* Start with the request, the sets and the stream, which may be NULL. */
struct rows {
    const struct cycle_request *request;
    struct measurements *sets;
    FILE *out;
    ARRAY(struct column) columns; /* in the order of their kinds */
    uint64_t rounds;              /* that have been added */
};

/* One run, or one pair. */
struct round {
    uint64_t number; /* from 1; warm-ups have numbers of their own */
    bool is_warmup;
    int cpu;
    enum side first;
    unsigned finished; /* of its runs */
    struct measured_run runs[SIDES];
};

unsigned side_count(const struct cycle_request *request);
/* Which side runs at that turn, from 0. */
enum side round_side(const struct round *round, unsigned turn);

/* The first round decides the columns, since only a run tells what a glob matches. */
void rows_add(struct rows *rows, const struct round *round);
/* For a run that gives no row, and ends the cycle. */
void rows_note_failure(struct rows *rows, enum side side, const struct measured_run *run);
/* Comments below the rows tell of what went wrong, so that the file cannot pass a gate. */
void rows_finish(const struct rows *rows);
/* A table for each side. */
void rows_summarise(const struct rows *rows, FILE *out);
void rows_free(struct rows *rows);
