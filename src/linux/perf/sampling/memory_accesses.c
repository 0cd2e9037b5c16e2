/* Sampled loads and stores: AMD's IBS and Intel's PEBS, and the word in which the kernel says where
 * each was served. */
#include "linux/perf/backend.h"
#include "linux/perf/event.h"
#include "linux/perf/sampling.h"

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

/* ---- Set-up ---- */

static void add(struct access_events *out, struct perf_event_attr attr, bool is_only_leader)
{
    out->events[out->count].attr = attr;
    out->events[out->count++].is_only_leader = is_only_leader;
}

/* IBS cannot leave the kernel out, though newer kernels can drop its samples for us. */
static bool ibs_events(uint32_t type, uint64_t period, struct access_events *out, struct error *err)
{
    struct perf_event_attr attr = {
        .type = type,
        .config = pmu_has("ibs_op", "format/", "cnt_ctl") ? IBS_COUNT_MICRO_OPS : 0,
        .sample_period = MAX(IBS_LEAST_PERIOD, period / IBS_PERIOD_STEP * IBS_PERIOD_STEP)};

    out->name = "IBS";
    if (!counter_can_see_kernel(err)) {
        if (!pmu_has("ibs_op", "format/", "swfilt"))
            return error_set(err, "this kernel's IBS cannot leave the kernel out, and %s",
                             err->text);
        attr.config2 = attr.exclude_kernel = attr.exclude_hv = 1;
    }
    if (!counter_try(&attr, err))
        return error_set(err, "IBS cannot follow a process, which needs Linux 6.2: %s", err->text);
    add(out, attr, false);
    return true;
}

static bool add_pebs(unsigned kind, const char *terms, uint64_t period, struct access_events *out)
{
    struct perf_event_attr attr;

    if (!pmu_core_event(kind, terms, &attr))
        return false;
    attr.exclude_kernel = attr.exclude_hv = 1;
    attr.sample_period = period;
    attr.precise_ip = period ? PEBS_PRECISION : 0;
    add(out, attr, !period);
    return true;
}

static bool explain_no_access_events(struct error *err)
{
    if (!perf_backend_has_pmu())
        return perf_backend_explain_no_pmu(err);
    return error_set(err, "this machine offers neither AMD's IBS nor Intel's PEBS for loads; most "
                          "hypervisors hide them, so use the bare machine");
}

static bool pebs_events(unsigned kind, uint64_t period, unsigned least_latency,
                        struct access_events *out, struct error *err)
{
    char *loads = text_format("mem-loads,ldlat=%u", MAX(least_latency, LEAST_LATENCY));

    out->name = "PEBS";
    (void)add_pebs(kind, "mem-loads-aux", 0, out); /* only some cores need it */
    bool has_loads = add_pebs(kind, loads, period, out);
    free(loads);
    if (!has_loads)
        return explain_no_access_events(err);
    /* Sysfs names the event even where a hypervisor keeps PEBS back. */
    if (!counter_try(&out->events[out->count - 1].attr, err))
        return error_set(err, "PEBS is refused: %s", err->text);
    (void)add_pebs(kind, "mem-stores", period, out); /* the oldest cores have none */
    return true;
}

bool counter_access_events(int cpu, uint64_t period, unsigned least_latency,
                           struct access_events *out, struct error *err)
{
    uint32_t ibs = 0;

    *out = (struct access_events){0};
    if (least_latency > MOST_LATENCY)
        return error_set(err, "the least latency of a load can be at most %d cycles", MOST_LATENCY);
    if (pmu_type("ibs_op", &ibs))
        return ibs_events(ibs, period ? period : IBS_PERIOD, out, err);
    return pebs_events(pmu_core_kind_of(cpu), period ? period : PEBS_PERIOD,
                       least_latency ? least_latency : DEFAULT_LATENCY, out, err);
}

/* ---- Decoding ---- */

/* Level numbers that older headers lack. */
enum {
    NUMBER_L2_MISS_BUFFER = 5,
    NUMBER_MEMORY_SIDE_CACHE = 6,
    NUMBER_L0 = 7,
    NUMBER_UNCACHED = 8,
    NUMBER_CXL = 9,
    NUMBER_IO = 10,
};

static unsigned level_number(uint64_t source)
{
    return source >> PERF_MEM_LVLNUM_SHIFT & 0xf;
}

static enum access_level level_by_number(uint64_t source)
{
    bool is_remote = source >> PERF_MEM_REMOTE_SHIFT & 1;

    switch (level_number(source)) {
    case NUMBER_L0:
    case PERF_MEM_LVLNUM_L1:
        return ACCESS_L1;
    case PERF_MEM_LVLNUM_LFB:
    case NUMBER_L2_MISS_BUFFER:
        return ACCESS_FILL_BUFFER;
    case PERF_MEM_LVLNUM_L2:
        return is_remote ? ACCESS_OTHER_CACHE : ACCESS_L2;
    case PERF_MEM_LVLNUM_L3:
    case PERF_MEM_LVLNUM_ANY_CACHE:
        return is_remote ? ACCESS_OTHER_CACHE : ACCESS_L3;
    case PERF_MEM_LVLNUM_L4:
    case NUMBER_MEMORY_SIDE_CACHE:
        return ACCESS_OTHER_CACHE;
    case PERF_MEM_LVLNUM_RAM:
    case PERF_MEM_LVLNUM_PMEM:
        return is_remote ? ACCESS_REMOTE_DRAM : ACCESS_DRAM;
    case NUMBER_CXL:
        return ACCESS_REMOTE_DRAM;
    case NUMBER_UNCACHED:
    case NUMBER_IO:
        return ACCESS_IO;
    default:
        return ACCESS_LEVEL_UNKNOWN;
    }
}

static enum access_level level_by_bits(unsigned bits)
{
    /* AMD sets several: remote memory is also local memory, and before Zen 4, L3 may be a
     * neighbour's. */
    static const struct {
        unsigned bits;
        enum access_level level;
    } levels[] = {
        {PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC, ACCESS_IO},
        {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, ACCESS_REMOTE_DRAM},
        {PERF_MEM_LVL_LOC_RAM, ACCESS_DRAM},
        {PERF_MEM_LVL_L3, ACCESS_L3},
        {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, ACCESS_OTHER_CACHE},
        {PERF_MEM_LVL_L2, ACCESS_L2},
        {PERF_MEM_LVL_LFB, ACCESS_FILL_BUFFER},
        {PERF_MEM_LVL_L1, ACCESS_L1},
    };

    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (bits & levels[i].bits)
            return levels[i].level;
    return ACCESS_LEVEL_UNKNOWN;
}

/* The older bits come first where a kernel sets both: for one of Intel's answers from remote memory
 * the number says L3. */
static enum access_level decode_level(uint64_t source)
{
    unsigned bits = source >> PERF_MEM_LVL_SHIFT & 0x3fff;
    enum access_level level = bits & PERF_MEM_LVL_HIT ? level_by_bits(bits) : ACCESS_LEVEL_UNKNOWN;

    if (bits & PERF_MEM_LVL_MISS) /* then the level is one that did not have the line */
        return ACCESS_MISSED;
    return level != ACCESS_LEVEL_UNKNOWN ? level : level_by_number(source);
}

/* Intel does not tell the TLB's levels apart. Its hit is "L1 or L2", or for Sandy Bridge's stores,
 * which alone have no level number, just "L2". */
static enum access_tlb decode_tlb(uint64_t source)
{
    unsigned bits = source >> PERF_MEM_TLB_SHIFT & 0x7f;

    if (bits & PERF_MEM_TLB_MISS)
        return ACCESS_TLB_MISS;
    if (!(bits & PERF_MEM_TLB_HIT))
        return ACCESS_TLB_UNKNOWN;
    if (source & PERF_MEM_OP_STORE && level_number(source) == 0)
        return ACCESS_TLB_HIT;
    if (bits & (PERF_MEM_TLB_L1 | PERF_MEM_TLB_L2))
        return bits & PERF_MEM_TLB_L1 ? ACCESS_TLB_HIT : ACCESS_TLB_L2_HIT;
    return bits & (PERF_MEM_TLB_WK | PERF_MEM_TLB_OS) ? ACCESS_TLB_MISS : ACCESS_TLB_HIT;
}

bool counter_decode_access(uint64_t data_source, uint64_t weight, struct memory_access *out)
{
    if (!(data_source & (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE)))
        return false;
    *out = (struct memory_access){.level = decode_level(data_source),
                                  .tlb = decode_tlb(data_source),
                                  .is_store = !(data_source & PERF_MEM_OP_LOAD)};
    /* A store's weight, where there is one, is not a wait for memory. */
    if (!out->is_store)
        out->latency = (uint32_t)MIN(weight, UINT32_MAX);
    return true;
}
