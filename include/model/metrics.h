/* Metrics: the rates and ratios that follow from a whole program's counts, or from one thread's.
 * Counts are summed first and divided last. Nothing here opens a counter. */
#pragma once

#include "arch/processor.h"

/* Files know these by name, so the order may change. */
enum metric_input {
    INPUT_ELAPSED, /* times are in nanoseconds */
    INPUT_CPU_TIME,
    INPUT_USER_TIME,
    INPUT_SYSTEM_TIME,
    INPUT_CONTEXT_SWITCHES,
    INPUT_MIGRATIONS,
    INPUT_PAGE_FAULTS,
    INPUT_MAJOR_FAULTS,
    INPUT_CYCLES,
    INPUT_INSTRUCTIONS,
    INPUT_BRANCHES,
    INPUT_BRANCH_MISSES,
    INPUT_LOADS,
    INPUT_L1D_MISSES,
    INPUT_DTLB_MISSES,
    INPUT_LLC_ACCESSES,
    INPUT_LLC_MISSES,
    INPUT_SLOTS, /* of the pipeline; cycles, where the processor counts its stalls in those */
    INPUT_FRONTEND_STALLS,
    INPUT_BACKEND_STALLS,
    INPUT_L1_FILLS,
    INPUT_L2_MISSES,
    INPUT_FP_OPERATIONS, /* one for each lane */
    INPUT_FP_UOPS,       /* the sum of the next four */
    INPUT_FP_SCALAR_UOPS,
    INPUT_FP_128_UOPS,
    INPUT_FP_256_UOPS,
    INPUT_FP_512_UOPS,
    METRIC_INPUTS,
    FIRST_HARDWARE_INPUT = INPUT_CYCLES,
    FIRST_AMD_INPUT = INPUT_L1_FILLS, /* only AMD's processors have this one and those after it */
};

struct metric_count {
    enum certainty certainty;
    uint64_t value;
    char *reason; /* why it is estimated or missing; may be NULL */
};

struct metric_counts {
    enum cpu_vendor vendor;
    struct metric_count of[METRIC_INPUTS];
};

/* Makes every count missing. */
void metric_counts_init(struct metric_counts *counts);
/* These three copy the reason, and free the one that was there. */
void metric_counts_set(struct metric_counts *counts, enum metric_input input, uint64_t value);
void metric_counts_estimate(struct metric_counts *counts, enum metric_input input, uint64_t value,
                            const char *reason);
void metric_counts_lose(struct metric_counts *counts, enum metric_input input, const char *reason);
void metric_counts_free(struct metric_counts *counts);

/* Such as "page-faults". */
const char *metric_input_name(enum metric_input input);
/* "intel", "amd" or "other". */
const char *metric_vendor_name(enum cpu_vendor vendor);

enum metric_unit { METRIC_SECONDS, METRIC_RATIO, METRIC_PERCENT, METRIC_PER_SECOND, METRIC_COUNT };

struct metric {
    const char *name;  /* a column of `cycle`, such as "llc_miss_pct" */
    const char *title; /* for people: "LLC miss rate" */
    const char *group; /* the heading that it stands under: "Time", "Caches" */
    const char *help;  /* what is divided by what */
    enum metric_unit unit;
    bool higher_is_better;
};

struct metric_value {
    const struct metric *metric;
    enum certainty certainty;
    double value;
    char reason[256]; /* why it is estimated or missing; a model's names its penalty */
    bool lacks_cause; /* the reason only names an input that was not counted */
};
typedef ARRAY(struct metric_value) metric_values;

/* In the order shown. NULL past the last. */
const struct metric *metric_at(size_t index);
const struct metric *metric_find(const char *name);
bool metric_needs_hardware(const struct metric *metric);
struct metric_value metric_compute(const struct metric *metric, const struct metric_counts *counts);
/* Appends every metric that this vendor's processors have, missing ones too. */
void metric_compute_all(const struct metric_counts *counts, metric_values *out);

/* ---- Where a sampled load or store was served ----
 * Saved profiles hold these enums' numbers, so add only at their ends. */

enum access_level {
    ACCESS_LEVEL_UNKNOWN,
    ACCESS_L1,
    ACCESS_FILL_BUFFER,
    ACCESS_L2,
    ACCESS_L3,
    ACCESS_OTHER_CACHE, /* another core complex's, or another socket's */
    ACCESS_DRAM,
    ACCESS_REMOTE_DRAM,
    ACCESS_IO,     /* or uncached memory */
    ACCESS_MISSED, /* it missed L1, and no more is known */
    ACCESS_LEVELS,
};

enum access_tlb {
    ACCESS_TLB_UNKNOWN,
    ACCESS_TLB_HIT,
    ACCESS_TLB_L2_HIT,
    ACCESS_TLB_MISS,
    ACCESS_TLBS
};

struct memory_access {
    enum access_level level;
    enum access_tlb tlb;
    bool is_store;
    uint32_t latency; /* in cycles; 0 if the processor gave none */
};
