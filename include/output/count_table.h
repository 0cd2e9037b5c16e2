/* A count's result as tables, with borders or as CSV, and the notes that go with them.
 * A failed write shows on the stream, which the caller checks. */
#pragma once

#include "linux/perf.h"
#include "model/count_result.h"

/* What a summary has a row for. */
enum summary_rows { ROWS_OF_REGIONS, ROWS_OF_THREADS, ROWS_OF_CALLS, ROWS_OF_TREE };

struct count_table_options {
    enum summary_rows rows;
    bool stats; /* a row for each event too; not with ROWS_OF_CALLS or ROWS_OF_TREE */
    bool csv;
    bool as_perforator;
    const char *sort_key; /* NULL means the default, which docs/reference/output.md gives */
    bool reverse_sort, no_sort;
    size_t most_rows; /* of a summary with borders; 0 for no limit */

    /* --all: adds the self columns. A table with borders then leaves out the regions that were
     * never entered, but for those in `named`. */
    bool all_functions;
    const char *const *named;
    size_t named_count;
};

/* For use before there is a result: fails, with the nearest names, unless the key is a column. */
bool count_table_check_sort_key(const struct count_table_options *options,
                                const struct counter_plan *plan, struct error *err);

/* The table that follows one call. Of the result it uses only the events. */
void count_table_write_call(const struct result *result, const char *region,
                            const struct result_call *call,
                            const struct count_table_options *options, FILE *out);
/* Rows that are left out are counted in a line below the table. */
void count_table_write_summary(const struct result *result,
                               const struct count_table_options *options, FILE *out);

/* Says which calls did not return, and once for each cause why numbers are estimated or missing.
 * It is silent on events that the plan has as unavailable, since the plan has said why. */
void count_table_say_notes(const struct result *result, const struct counter_plan *plan);
/* For output that shows only calls, where such a region would leave no trace. */
void count_table_say_never_entered(const struct result *result);
