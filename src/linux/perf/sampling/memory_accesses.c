/* Sampled loads and stores, and the word in which the kernel says where each was served. */
#include "linux/perf/backend.h"
#include "linux/perf/event.h"

#include <sys/param.h>

static bool has_counters(struct error *why_not)
{
    return perf_backend_has_pmu() || perf_backend_explain_no_pmu(why_not);
}

bool counter_access_events(int cpu, uint64_t period, unsigned least_latency,
                           struct access_events *out, struct error *err)
{
    static const struct pmu_queries pmus = {
        pmu_type, pmu_has, pmu_core_event, counter_try, counter_can_see_kernel, has_counters};

    return arch_access_events(&pmus, pmu_core_kind_of(cpu), period, least_latency, out, err);
}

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
    static const struct {
        enum access_level local, remote;
    } levels[16] = {
        [NUMBER_L0] = {ACCESS_L1, ACCESS_L1},
        [PERF_MEM_LVLNUM_L1] = {ACCESS_L1, ACCESS_L1},
        [PERF_MEM_LVLNUM_LFB] = {ACCESS_FILL_BUFFER, ACCESS_FILL_BUFFER},
        [NUMBER_L2_MISS_BUFFER] = {ACCESS_FILL_BUFFER, ACCESS_FILL_BUFFER},
        [PERF_MEM_LVLNUM_L2] = {ACCESS_L2, ACCESS_OTHER_CACHE},
        [PERF_MEM_LVLNUM_L3] = {ACCESS_L3, ACCESS_OTHER_CACHE},
        [PERF_MEM_LVLNUM_ANY_CACHE] = {ACCESS_L3, ACCESS_OTHER_CACHE},
        [PERF_MEM_LVLNUM_L4] = {ACCESS_OTHER_CACHE, ACCESS_OTHER_CACHE},
        [NUMBER_MEMORY_SIDE_CACHE] = {ACCESS_OTHER_CACHE, ACCESS_OTHER_CACHE},
        [PERF_MEM_LVLNUM_RAM] = {ACCESS_DRAM, ACCESS_REMOTE_DRAM},
        [PERF_MEM_LVLNUM_PMEM] = {ACCESS_DRAM, ACCESS_REMOTE_DRAM},
        [NUMBER_CXL] = {ACCESS_REMOTE_DRAM, ACCESS_REMOTE_DRAM},
        [NUMBER_UNCACHED] = {ACCESS_IO, ACCESS_IO},
        [NUMBER_IO] = {ACCESS_IO, ACCESS_IO},
    };
    unsigned number = level_number(source);

    return source >> PERF_MEM_REMOTE_SHIFT & 1 ? levels[number].remote : levels[number].local;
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
