/* The counts that metrics are made of, and the names by which files know them. */
#include "model/metrics.h"

#include <stdlib.h>

static const char *const input_names[METRIC_INPUTS] = {
    [INPUT_ELAPSED] = "time-elapsed",
    [INPUT_CPU_TIME] = "task-clock",
    [INPUT_USER_TIME] = "user-time",
    [INPUT_SYSTEM_TIME] = "system-time",
    [INPUT_CONTEXT_SWITCHES] = "context-switches",
    [INPUT_MIGRATIONS] = "cpu-migrations",
    [INPUT_PAGE_FAULTS] = "page-faults",
    [INPUT_MAJOR_FAULTS] = "major-faults",
    [INPUT_CYCLES] = "cpu-cycles",
    [INPUT_INSTRUCTIONS] = "instructions",
    [INPUT_BRANCHES] = "branch-instructions",
    [INPUT_BRANCH_MISSES] = "branch-misses",
    [INPUT_LOADS] = "loads",
    [INPUT_L1D_MISSES] = "l1d-misses",
    [INPUT_DTLB_MISSES] = "dtlb-misses",
    [INPUT_LLC_ACCESSES] = "llc-accesses",
    [INPUT_LLC_MISSES] = "llc-misses",
    [INPUT_SLOTS] = "pipeline-slots",
    [INPUT_FRONTEND_STALLS] = "frontend-stalls",
    [INPUT_BACKEND_STALLS] = "backend-stalls",
    [INPUT_L1_FILLS] = "l1-fills",
    [INPUT_L2_MISSES] = "l2-misses",
    [INPUT_FP_OPERATIONS] = "fp-operations",
    [INPUT_FP_UOPS] = "fp-uops",
    [INPUT_FP_SCALAR_UOPS] = "fp-scalar-uops",
    [INPUT_FP_128_UOPS] = "fp-128-uops",
    [INPUT_FP_256_UOPS] = "fp-256-uops",
    [INPUT_FP_512_UOPS] = "fp-512-uops",
};

const char *metric_input_name(enum metric_input input)
{
    return input_names[input];
}

const char *metric_vendor_name(enum cpu_vendor vendor)
{
    return vendor == VENDOR_INTEL ? "intel" : vendor == VENDOR_AMD ? "amd" : "other";
}

void metric_counts_init(struct metric_counts *counts)
{
    counts->vendor = VENDOR_OTHER;
    for (size_t i = 0; i < METRIC_INPUTS; i++)
        counts->of[i] = (struct metric_count){.certainty = VALUE_MISSING};
}

static void replace(struct metric_count *count, enum certainty certainty, uint64_t value,
                    const char *reason)
{
    char *old_reason = count->reason; /* which `reason` may be */

    *count = (struct metric_count){certainty, value, reason ? text_copy(reason) : NULL};
    free(old_reason);
}

void metric_counts_set(struct metric_counts *counts, enum metric_input input, uint64_t value)
{
    replace(&counts->of[input], VALUE_MEASURED, value, NULL);
}

void metric_counts_estimate(struct metric_counts *counts, enum metric_input input, uint64_t value,
                            const char *reason)
{
    replace(&counts->of[input], VALUE_ESTIMATED, value, reason);
}

void metric_counts_lose(struct metric_counts *counts, enum metric_input input, const char *reason)
{
    replace(&counts->of[input], VALUE_MISSING, 0, reason);
}

void metric_counts_free(struct metric_counts *counts)
{
    for (size_t i = 0; i < METRIC_INPUTS; i++)
        replace(&counts->of[i], VALUE_MISSING, 0, NULL);
}
