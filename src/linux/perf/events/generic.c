/* The kernel's generic events, by perforator's names and by perf's. The parser, the suggestions
 * and --list all read this table. */
#include "linux/perf/event.h"

#include <strings.h>

/* clang-format off */
#define CACHE_EVENT(name, alias, cache, operation, result) \
    {name, alias, PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | \
     PERF_COUNT_HW_CACHE_OP_##operation << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16}
#define CACHE(name, alias, cache) \
    CACHE_EVENT(name "-read-accesses", alias "-loads", cache, READ, ACCESS), \
    CACHE_EVENT(name "-read-misses", alias "-load-misses", cache, READ, MISS), \
    CACHE_EVENT(name "-write-accesses", alias "-stores", cache, WRITE, ACCESS), \
    CACHE_EVENT(name "-write-misses", alias "-store-misses", cache, WRITE, MISS), \
    CACHE_EVENT(name "-prefetch-accesses", alias "-prefetches", cache, PREFETCH, ACCESS), \
    CACHE_EVENT(name "-prefetch-misses", alias "-prefetch-misses", cache, PREFETCH, MISS)
/* clang-format on */

static const struct generic_event {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
} events[] = {
    {"instructions", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cpu-cycles", "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"cache-references", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branch-instructions", "branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"cpu-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"alignment-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    CACHE("l1d", "L1-dcache", L1D),
    CACHE("l1i", "L1-icache", L1I),
    CACHE("ll", "LLC", LL),
    CACHE("dtlb", "dTLB", DTLB),
    CACHE("itlb", "iTLB", ITLB),
    CACHE("bpu", "branch", BPU),
    CACHE("node", "node", NODE),
};

bool generic_lookup(const char *name, struct perf_event_attr *attr)
{
    for (const struct generic_event *event = events; event < events + COUNT_OF(events); event++) {
        if (strcasecmp(name, event->name) == 0 ||
            (event->alias && strcasecmp(name, event->alias) == 0)) {
            attr->type = event->type;
            attr->config = event->config;
            return true;
        }
    }
    return false;
}

void generic_names(uint32_t type, bool with_aliases, text_list *names)
{
    for (const struct generic_event *event = events; event < events + COUNT_OF(events); event++) {
        if (event->type != type)
            continue;
        array_push(names, text_copy(event->name));
        if (with_aliases && event->alias)
            array_push(names, text_copy(event->alias));
    }
}
