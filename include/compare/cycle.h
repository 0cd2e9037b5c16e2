/* A cycle: one command run many times, or two in shuffled pairs, with a row of TSV for each run. */
#pragma once

#include "compare/measurements.h"
#include "compare/statistics.h"
#include "linux/perf.h"

#include <sched.h>

enum { CYCLE_MOST_RUNS = 1000000, CYCLE_MOST_JOBS = 256 };

/* The runs of one command, in one column of the TSV that has numbers. */
struct column_statistics {
    const char *label; /* printable */
    int decimals;      /* that it has in the TSV */
    struct summary_statistics stats;
};

struct cycle_summary {
    const char *side, *command; /* the first is NULL unless there are two commands */
    ARRAY(struct column_statistics) columns;
};

struct cycle_request {
    char *const *commands[SIDES]; /* each ends with NULL; the new one may be NULL itself */

    /* Runs a command once and fills a zeroed result, in a process of its own under supervisor_run.
     * A program that failed is no failure here, and its result needs only the exit status. */
    bool (*measure)(const void *context, char *const *command, struct result *result,
                    struct error *err);
    const void *context;
    const struct counter_plan *counters; /* what that counts */
    bool has_regions;

    /* The whole program's columns: names of metrics, or of events in `counters`. */
    const char *const *metrics;
    size_t metric_count; /* at least one */
    bool metrics_were_chosen;
    bool shows_program_time; /* as an event too, where there is no region */

    uint64_t runs, warmups; /* of each command */
    uint64_t jobs, sleep_ns;
    bool pin, no_pin; /* with neither, a program is pinned once it has been seen to be serial */
    bool show_output;
    bool hides_run_status; /* a failed run is STATUS_FAILED, since a gate uses 1 and 2 */
    bool writes_tsv;
    const char *tsv_path; /* NULL is standard output */

    void (*write_summary)(const struct cycle_summary *summary, FILE *out);
};

/* Writes the TSV, and progress and a summary on standard error. A file is replaced only if there is
 * a row to put in it. Fills the zeroed `sets` with the rows, on failure too. `err->status` is then
 * a failed run's own, or 128 + the signal that stopped the cycle. No run outlives the call. */
bool cycle_run(const struct cycle_request *request, struct measurements sets[SIDES],
               struct error *err);

/* ---- Cores ---- */

struct core {
    int cpu;       /* the first allowed one of its hardware threads */
    bool is_small; /* an efficiency core of a hybrid processor */
};
typedef ARRAY(struct core) core_list;

/* Appends each physical core that has an allowed CPU, best for measuring first. `devices` is
 * /sys/devices. A CPU whose topology cannot be read is a core of its own. */
void cycle_find_cores(const char *devices, const cpu_set_t *allowed, core_list *cores);
