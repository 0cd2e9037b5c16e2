/* What one run found, and its way from the process that measured it to the cycle. That is a file
 * with a `struct measured_run`, the metrics' values, and the result as --json saves it. So a cycle
 * and `diff` make measurements of a result in the same way. Both ends are one executable, and
 * structures go as they are. */
#pragma once

#include "compare/cycle.h"

struct measured_run {
    bool has_failed; /* fnstat has, and `failure` says why */
    struct error failure;
    int exit_status;
    bool may_be_parallel; /* it ran several threads or processes */
    size_t metric_count;
    struct measurements set; /* each series has one value; empty unless the run succeeded */
};

/* Runs the command once. Call it under supervisor_run, in a process that has had no child. Both
 * write to the empty file `fd`, close it, and return whether all was written. */
bool measure_run(const struct cycle_request *request, enum side side, int fd);
bool measured_run_save_failure(const struct error *failure, int fd);
/* Fills a zeroed run. False if none was saved. */
bool measured_run_load(struct measured_run *run, int fd);

/* Whether the program runs as it would without fnstat, so that the metrics are its own. */
bool runs_undisturbed(const struct cycle_request *request);
/* NULL for an event of the plan, though a metric may have that name too. */
const struct metric *metric_named(const struct cycle_request *request, const char *name);
