/* A reading: what one run found, and its way from the process that took it to the cycle. */
#ifndef FNSTAT_COMPARE_CYCLE_MEASURED_RUN_H
#define FNSTAT_COMPARE_CYCLE_MEASURED_RUN_H

#include "compare/cycle.h"

struct reading {
    bool has_failed; /* fnstat has, and `failure` says why */
    struct error failure;
    int exit_status;
    bool may_be_parallel;    /* it ran several threads or processes */
    struct measurements set; /* each series has one value */
};

/* Runs the command once, and fills a zeroed reading. Call it under supervisor_run, in a process
 * that has had no child. */
void reading_take(const struct cycle_request *request, enum side side, struct reading *reading);
/* Whether the program runs as it would without fnstat, so that the metrics are its own. */
bool runs_undisturbed(const struct cycle_request *request);
/* NULL for an event of the plan, though a metric may have that name too. */
const struct metric *metric_named(const struct cycle_request *request, const char *name);

/* `fd` is an empty file. */
bool reading_save(const struct reading *reading, int fd);
/* Fills a zeroed reading. False if none was saved, or only part of one. */
bool reading_load(struct reading *reading, int fd);
void reading_free(struct reading *reading);

#endif
