/* What each metric is. A result is never more certain than the least certain of its inputs. */
#include "model/metrics.h"

#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

struct definition {
    struct metric metric; /* first, so that a metric leads back to its definition */
    void (*compute)(const struct definition *, const struct metric_counts *, struct metric_value *);
    enum metric_input count, divisor;
};

/* False if the result is in as much doubt already. */
PRINTF_LIKE(3)
static bool doubt(struct metric_value *result, enum certainty certainty, const char *format, ...)
{
    va_list args;

    if (certainty <= result->certainty)
        return false;
    result->certainty = certainty;
    result->lacks_cause = false;
    va_start(args, format);
    vsnprintf(result->reason, sizeof result->reason, format, args);
    va_end(args);
    return true;
}

static double use(const struct metric_counts *counts, enum metric_input input,
                  struct metric_value *result)
{
    const struct metric_count *count = &counts->of[input];

    if (count->reason)
        doubt(result, count->certainty, "%s", count->reason);
    else if (doubt(result, count->certainty, "%s was %s", metric_input_name(input),
                   count->certainty == VALUE_MISSING ? "not counted" : "estimated"))
        result->lacks_cause = count->certainty == VALUE_MISSING;
    return (double)count->value;
}

static void plain(const struct definition *definition, const struct metric_counts *counts,
                  struct metric_value *result)
{
    result->value = use(counts, definition->count, result);
    if (definition->metric.unit == METRIC_SECONDS)
        result->value /= SECONDS(1);
}

static void ratio(const struct definition *definition, const struct metric_counts *counts,
                  struct metric_value *result)
{
    enum metric_unit unit = definition->metric.unit;
    double factor = unit == METRIC_PERCENT ? 100 : unit == METRIC_PER_SECOND ? SECONDS(1) : 1;
    double count = use(counts, definition->count, result);
    double divisor = use(counts, definition->divisor, result);

    if (divisor > 0)
        result->value = count * factor / divisor;
    else
        doubt(result, VALUE_MISSING, "%s is 0, so there is nothing to divide by",
              metric_input_name(definition->divisor));
}

/* The share of the divisor that is not in the count. */
static void rest(const struct definition *definition, const struct metric_counts *counts,
                 struct metric_value *result)
{
    ratio(definition, counts, result);
    result->value = MAX(0, 100 - result->value);
}

/* In cycles; 0 if it is not known. */
static unsigned mispredict_penalty(enum cpu_vendor vendor)
{
    return vendor == VENDOR_AMD ? 13 : vendor == VENDOR_INTEL ? 15 : 0;
}

static void bad_speculation(const struct definition *definition, const struct metric_counts *counts,
                            struct metric_value *result)
{
    unsigned penalty = mispredict_penalty(counts->vendor);

    if (penalty)
        doubt(result, VALUE_ESTIMATED, "a model: %u cycles for each mispredicted branch", penalty);
    ratio(definition, counts, result);
    if (!penalty)
        doubt(result, VALUE_MISSING,
              "the cost of a mispredicted branch is known only for Intel and AMD processors");
    result->value = MIN(100, result->value * penalty);
}

static void retiring(const struct definition *definition, const struct metric_counts *counts,
                     struct metric_value *result)
{
    /* The model comes first, so that it is the reason that is shown. */
    static const char *const parts[] = {"bad_speculation_pct", "frontend_bound_pct",
                                        "backend_bound_pct"};

    (void)definition;
    result->value = 100;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct metric_value part = metric_compute(metric_find(parts[i]), counts);
        if (doubt(result, part.certainty, "%s", part.reason))
            result->lacks_cause = part.lacks_cause;
        result->value -= part.value;
    }
    if (result->value <= 0)
        doubt(result, VALUE_MISSING,
              "the stalls and the model of bad speculation overlap: "
              "together they leave nothing");
}

#define LOWER false
#define HIGHER true

/* clang-format off */
static const struct definition definitions[] = {
    {{"elapsed_s", "Elapsed time", "Time", "wall time from start to end", METRIC_SECONDS, LOWER},
     plain, .count = INPUT_ELAPSED},
    {{"cpu_time_s", "CPU time", "Time", "time on a CPU, summed over threads", METRIC_SECONDS, LOWER},
     plain, .count = INPUT_CPU_TIME},
    {{"user_time_s", "User time", "Time", "CPU time in user mode", METRIC_SECONDS, LOWER},
     plain, .count = INPUT_USER_TIME},
    {{"system_time_s", "System time", "Time", "CPU time in the kernel", METRIC_SECONDS, LOWER},
     plain, .count = INPUT_SYSTEM_TIME},
    {{"util_cores", "Cores in use", "Time", "CPU time / elapsed time", METRIC_RATIO, HIGHER},
     ratio, INPUT_CPU_TIME, INPUT_ELAPSED},

    {{"cycles", "Cycles", "Pipeline", "cycles in user mode", METRIC_COUNT, LOWER},
     plain, .count = INPUT_CYCLES},
    {{"instructions", "Instructions", "Pipeline", "instructions retired in user mode", METRIC_COUNT, LOWER},
     plain, .count = INPUT_INSTRUCTIONS},
    {{"ipc", "IPC", "Pipeline", "instructions / cycles", METRIC_RATIO, HIGHER},
     ratio, INPUT_INSTRUCTIONS, INPUT_CYCLES},
    {{"cpi", "CPI", "Pipeline", "cycles / instructions", METRIC_RATIO, LOWER},
     ratio, INPUT_CYCLES, INPUT_INSTRUCTIONS},
    {{"branch_mispredict_pct", "Mispredict rate", "Pipeline", "mispredicted branches / branches", METRIC_PERCENT, LOWER},
     ratio, INPUT_BRANCH_MISSES, INPUT_BRANCHES},
    {{"frontend_bound_pct", "Frontend bound", "Pipeline", "slots (or cycles) with no instruction to issue / all", METRIC_PERCENT, LOWER},
     ratio, INPUT_FRONTEND_STALLS, INPUT_SLOTS},
    {{"backend_bound_pct", "Backend bound", "Pipeline", "slots (or cycles) that waited for memory or an execution unit / all", METRIC_PERCENT, LOWER},
     ratio, INPUT_BACKEND_STALLS, INPUT_SLOTS},
    {{"bad_speculation_pct", "Bad speculation", "Pipeline", "mispredicted branches x a fixed penalty / cycles", METRIC_PERCENT, LOWER},
     bad_speculation, INPUT_BRANCH_MISSES, INPUT_CYCLES},
    {{"retiring_pct", "Retiring", "Pipeline", "100% less frontend bound, backend bound and bad speculation", METRIC_PERCENT, HIGHER},
     retiring, .count = INPUT_SLOTS},

    {{"l1d_miss_rate_pct", "L1D miss rate", "Caches", "L1 data cache misses / loads", METRIC_PERCENT, LOWER},
     ratio, INPUT_L1D_MISSES, INPUT_LOADS},
    {{"llc_miss_pct", "LLC miss rate", "Caches", "last-level cache misses / its accesses", METRIC_PERCENT, LOWER},
     ratio, INPUT_LLC_MISSES, INPUT_LLC_ACCESSES},
    {{"dtlb_miss_rate_pct", "dTLB miss rate", "Caches", "misses of every level of the data TLB / loads", METRIC_PERCENT, LOWER},
     ratio, INPUT_DTLB_MISSES, INPUT_LOADS},
    {{"l1_misses", "L1 misses", "Caches", "lines brought into the L1 data cache", METRIC_COUNT, LOWER},
     plain, .count = INPUT_L1_FILLS},
    {{"l2_misses", "L2 misses", "Caches", "requests for code or data that missed L2", METRIC_COUNT, LOWER},
     plain, .count = INPUT_L2_MISSES},
    {{"llc_misses", "LLC misses", "Caches", "reads that missed the last-level cache", METRIC_COUNT, LOWER},
     plain, .count = INPUT_LLC_MISSES},

    {{"fp_ops", "FP operations", "Floating point", "SSE and AVX operations, one for each lane", METRIC_COUNT, LOWER},
     plain, .count = INPUT_FP_OPERATIONS},
    {{"fp_ops_per_sec", "FP operation rate", "Floating point", "FP operations / elapsed time", METRIC_PER_SECOND, HIGHER},
     ratio, INPUT_FP_OPERATIONS, INPUT_ELAPSED},
    {{"vectorization_pct", "Vectorised", "Floating point", "packed micro-ops / SSE and AVX micro-ops", METRIC_PERCENT, HIGHER},
     rest, INPUT_FP_SCALAR_UOPS, INPUT_FP_UOPS},
    {{"fp_scalar_pct", "Scalar", "Floating point", "scalar micro-ops / SSE and AVX micro-ops", METRIC_PERCENT, LOWER},
     ratio, INPUT_FP_SCALAR_UOPS, INPUT_FP_UOPS},
    {{"fp_128_pct", "128-bit", "Floating point", "128-bit micro-ops / SSE and AVX micro-ops", METRIC_PERCENT, HIGHER},
     ratio, INPUT_FP_128_UOPS, INPUT_FP_UOPS},
    {{"fp_256_pct", "256-bit", "Floating point", "256-bit micro-ops / SSE and AVX micro-ops", METRIC_PERCENT, HIGHER},
     ratio, INPUT_FP_256_UOPS, INPUT_FP_UOPS},
    {{"fp_512_pct", "512-bit", "Floating point", "512-bit micro-ops / SSE and AVX micro-ops", METRIC_PERCENT, HIGHER},
     ratio, INPUT_FP_512_UOPS, INPUT_FP_UOPS},

    {{"context_switches", "Context switches", "Kernel", "times that a thread left its CPU", METRIC_COUNT, LOWER},
     plain, .count = INPUT_CONTEXT_SWITCHES},
    {{"cs_per_sec", "Context switch rate", "Kernel", "context switches / elapsed time", METRIC_PER_SECOND, LOWER},
     ratio, INPUT_CONTEXT_SWITCHES, INPUT_ELAPSED},
    {{"migrations", "Migrations", "Kernel", "times that a thread moved to another CPU", METRIC_COUNT, LOWER},
     plain, .count = INPUT_MIGRATIONS},
    {{"migrations_per_sec", "Migration rate", "Kernel", "migrations / elapsed time", METRIC_PER_SECOND, LOWER},
     ratio, INPUT_MIGRATIONS, INPUT_ELAPSED},
    {{"page_faults", "Page faults", "Kernel", "page faults in user mode", METRIC_COUNT, LOWER},
     plain, .count = INPUT_PAGE_FAULTS},
    {{"page_faults_per_sec", "Page fault rate", "Kernel", "page faults / elapsed time", METRIC_PER_SECOND, LOWER},
     ratio, INPUT_PAGE_FAULTS, INPUT_ELAPSED},
    {{"major_faults", "Major faults", "Kernel", "page faults that waited for a disk", METRIC_COUNT, LOWER},
     plain, .count = INPUT_MAJOR_FAULTS},
};
/* clang-format on */

const struct metric *metric_at(size_t index)
{
    return index < COUNT_OF(definitions) ? &definitions[index].metric : NULL;
}

const struct metric *metric_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(definitions); i++)
        if (strcmp(definitions[i].metric.name, name) == 0)
            return &definitions[i].metric;
    return NULL;
}

bool metric_needs_hardware(const struct metric *metric)
{
    return ((const struct definition *)metric)->count >= FIRST_HARDWARE_INPUT;
}

struct metric_value metric_compute(const struct metric *metric, const struct metric_counts *counts)
{
    const struct definition *definition = (const struct definition *)metric;
    struct metric_value result = {.metric = metric, .certainty = VALUE_MEASURED};

    definition->compute(definition, counts, &result);
    if (result.certainty == VALUE_MISSING)
        result.value = 0;
    return result;
}

void metric_compute_all(const struct metric_counts *counts, metric_values *out)
{
    for (size_t i = 0; i < COUNT_OF(definitions); i++)
        if (counts->vendor == VENDOR_AMD || definitions[i].count < FIRST_AMD_INPUT)
            array_push(out, metric_compute(&definitions[i].metric, counts));
}
