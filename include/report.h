/* Reports: a result as tables or CSV, and the notes that go with it.
 * A failed write shows on the stream, which the caller checks. */
#ifndef FNSTAT_REPORT_H
#define FNSTAT_REPORT_H

#include "base.h"
#include "counter.h"
#include "result.h"

/* What a summary has a row for. */
enum report_rows { REPORT_REGIONS, REPORT_THREADS, REPORT_CALLS };

struct report_options {
    enum report_rows rows;
    bool stats; /* a row for each event too; not with REPORT_CALLS */
    bool csv;
    bool as_perforator;
    const char *sort_key; /* NULL means the first event that was counted */
    bool reverse_sort, no_sort;
};

/* For use before there is a result: fails, with the nearest names, unless the key is a column. */
bool report_check_sort_key(const struct report_options *options, const struct counter_plan *plan,
                           struct error *err);

/* The table that follows one call. Of the result it uses only the events. */
void report_call(const struct result *result, const char *region, const struct result_call *call,
                 const struct report_options *options, FILE *out);
void report_summary(const struct result *result, const struct report_options *options, FILE *out);

/* Says which calls did not return, and once for each cause why numbers are estimated or missing.
 * It is silent on events that the plan has as unavailable, since the plan has said why. */
void report_say_notes(const struct result *result, const struct counter_plan *plan);
/* For output that shows only calls, where such a region would leave no trace. */
void report_say_never_entered(const struct result *result);

#endif
