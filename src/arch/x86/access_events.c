/* Sampling loads and stores: AMD's IBS and Intel's PEBS. */
#include "arch/processor.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    /* IBS counts every micro-op; PEBS counts only stores, or only slow loads. Each period is prime
     * or 16 times one, so that it does not fall in step with a loop. */
    IBS_PERIOD = 16 * 65537,
    IBS_PERIOD_STEP = 16,
    IBS_LEAST_PERIOD = 0x90,
    IBS_COUNT_MICRO_OPS = 1 << 19,
    PEBS_PERIOD = 100003,
    PEBS_PRECISION = 2,
    DEFAULT_LATENCY = 30,
    LEAST_LATENCY = 3,
    MOST_LATENCY = 0xffff,
};

static void add(struct access_events *out, struct perf_event_attr attr, bool is_only_leader)
{
    out->events[out->count].attr = attr;
    out->events[out->count++].is_only_leader = is_only_leader;
}

/* IBS cannot leave the kernel out, though newer kernels can drop its samples for us. */
static bool ibs_events(const struct pmu_queries *pmus, uint32_t type, uint64_t period,
                       struct access_events *out, struct error *err)
{
    struct perf_event_attr attr = {
        .type = type,
        .config = pmus->has("ibs_op", "format/", "cnt_ctl") ? IBS_COUNT_MICRO_OPS : 0,
        .sample_period = MAX(IBS_LEAST_PERIOD, period / IBS_PERIOD_STEP * IBS_PERIOD_STEP)};

    out->name = "IBS";
    if (!pmus->can_see_kernel(err)) {
        if (!pmus->has("ibs_op", "format/", "swfilt"))
            return error_set(err, "this kernel's IBS cannot leave the kernel out, and %s",
                             err->text);
        attr.config2 = attr.exclude_kernel = attr.exclude_hv = 1;
    }
    if (!pmus->opens(&attr, err))
        return error_set(err, "IBS cannot follow a process, which needs Linux 6.2: %s", err->text);
    add(out, attr, false);
    return true;
}

static bool add_pebs(const struct pmu_queries *pmus, unsigned kind, const char *terms,
                     uint64_t period, struct access_events *out)
{
    struct perf_event_attr attr;

    if (!pmus->core_event(kind, terms, &attr))
        return false;
    attr.exclude_kernel = attr.exclude_hv = 1;
    attr.sample_period = period;
    attr.precise_ip = period ? PEBS_PRECISION : 0;
    add(out, attr, !period);
    return true;
}

static bool pebs_events(const struct pmu_queries *pmus, unsigned kind, uint64_t period,
                        unsigned least_latency, struct access_events *out, struct error *err)
{
    char *loads = text_format("mem-loads,ldlat=%u", MAX(least_latency, LEAST_LATENCY));

    out->name = "PEBS";
    (void)add_pebs(pmus, kind, "mem-loads-aux", 0, out); /* only some cores need it */
    bool has_loads = add_pebs(pmus, kind, loads, period, out);
    free(loads);
    if (!has_loads)
        return pmus->has_counters(err) &&
               error_set(err,
                         "this machine offers neither AMD's IBS nor Intel's PEBS for loads; most "
                         "hypervisors hide them, so use the bare machine");
    /* Sysfs names the event even where a hypervisor keeps PEBS back. */
    if (!pmus->opens(&out->events[out->count - 1].attr, err))
        return error_set(err, "PEBS is refused: %s", err->text);
    (void)add_pebs(pmus, kind, "mem-stores", period, out); /* the oldest cores have none */
    return true;
}

bool arch_access_events(const struct pmu_queries *pmus, unsigned kind, uint64_t period,
                        unsigned least_latency, struct access_events *out, struct error *err)
{
    uint32_t ibs = 0;

    *out = (struct access_events){0};
    if (least_latency > MOST_LATENCY)
        return error_set(err, "the least latency of a load can be at most %d cycles", MOST_LATENCY);
    if (pmus->type("ibs_op", &ibs))
        return ibs_events(pmus, ibs, period ? period : IBS_PERIOD, out, err);
    return pebs_events(pmus, kind, period ? period : PEBS_PERIOD,
                       least_latency ? least_latency : DEFAULT_LATENCY, out, err);
}
