/* Reports: a result as tables or CSV, the notes that go with it, and traces.
 * A failed write shows on the stream, which the caller checks. */
#ifndef FNSTAT_OUTPUT_TABLES_H
#define FNSTAT_OUTPUT_TABLES_H

#include "base/base.h"
#include "count/tracer.h"
#include "linux/perf.h"
#include "model/count_result.h"
#include "model/profile.h"

/* What a summary has a row for. */
enum report_rows { REPORT_REGIONS, REPORT_THREADS, REPORT_CALLS, REPORT_TREE };

struct report_options {
    enum report_rows rows;
    bool stats; /* a row for each event too; not with REPORT_CALLS or REPORT_TREE */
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
bool report_check_sort_key(const struct report_options *options, const struct counter_plan *plan,
                           struct error *err);

/* The table that follows one call. Of the result it uses only the events. */
void report_call(const struct result *result, const char *region, const struct result_call *call,
                 const struct report_options *options, FILE *out);
/* Rows that are left out are counted in a line below the table. */
void report_summary(const struct result *result, const struct report_options *options, FILE *out);

/* Says which calls did not return, and once for each cause why numbers are estimated or missing.
 * It is silent on events that the plan has as unavailable, since the plan has said why. */
void report_say_notes(const struct result *result, const struct counter_plan *plan);
/* For output that shows only calls, where such a region would leave no trace. */
void report_say_never_entered(const struct result *result);

/* ---- Profiles ---- */

/* The summary for a terminal at least 80 columns wide. `page_path` is where its page was written,
 * or NULL. */
void report_profile(const struct profile *profile, const char *page_path, size_t columns,
                    FILE *out);

/* ---- Traces ---- Calls as Chrome trace events, written as they come, in constant memory. */

struct trace;

/* Borrows `output`. Times count from `origin_ns`, which is before any call. */
struct trace *trace_new(struct output *output, uint64_t origin_ns) __attribute__((returns_nonnull));
bool trace_add(struct trace *trace, const struct timed_call *call, struct error *err);
/* Ends the JSON and commits the output. */
bool trace_commit(struct trace *trace, struct error *err);
/* Takes NULL. */
void trace_free(struct trace *trace);

#endif
