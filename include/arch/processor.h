/* This machine's processor: who made it, and what its counters can do. The events that only some
 * models have are in asm/perf_events.h. */
#pragma once

#include "base/base.h"

#include <linux/perf_event.h>

enum cpu_vendor { VENDOR_OTHER, VENDOR_INTEL, VENDOR_AMD };

struct processor {
    enum cpu_vendor vendor;
    unsigned family, model; /* as /proc/cpuinfo has them */
};

struct processor arch_processor(void);
/* Its bit in a recipe's `generations`, or 0. */
unsigned arch_generation(struct processor processor);
/* The highest precise_ip at which a sample's address agrees with its stack. */
int arch_best_precision(struct processor processor);
/* Whether a program may read the counter without a system call. */
bool arch_can_read_counter(const struct perf_event_mmap_page *page, struct error *why_not);
/* A loop that executes that many, which must be even. */
void arch_run_instructions(uint64_t count);

/* The events that sample loads and stores. Samples need PERF_SAMPLE_DATA_SRC and
 * PERF_SAMPLE_WEIGHT. */
struct access_events {
    const char *name; /* such as "IBS" */
    size_t count;
    struct {
        struct perf_event_attr attr;
        bool is_only_leader; /* it gives no samples, and the next must be opened in its group */
    } events[3];
};

/* How the architecture finds out what the kernel offers. */
struct pmu_queries {
    bool (*type)(const char *pmu, uint32_t *type);
    bool (*has)(const char *pmu, const char *folder, const char *file);
    bool (*core_event)(unsigned kind, const char *terms, struct perf_event_attr *attr);
    bool (*opens)(const struct perf_event_attr *attr, struct error *err);
    bool (*can_see_kernel)(struct error *why_not);
    bool (*has_counters)(struct error *why_not);
};

/* For one kind of core. 0 is the default period, or the default least latency of a load. */
bool arch_access_events(const struct pmu_queries *pmus, unsigned kind, uint64_t period,
                        unsigned least_latency, struct access_events *out, struct error *err);
