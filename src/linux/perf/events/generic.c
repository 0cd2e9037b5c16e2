/* The kernel's generic events, by perforator's names and by perf's. */
#include "linux/perf/event.h"

#include <stdlib.h>
#include <strings.h>

static const struct {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
} plain_events[] = {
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
};

static const struct {
    const char *name, *alias;
} caches[] = {
    [PERF_COUNT_HW_CACHE_L1D] = {"l1d", "L1-dcache"},
    [PERF_COUNT_HW_CACHE_L1I] = {"l1i", "L1-icache"},
    [PERF_COUNT_HW_CACHE_LL] = {"ll", "LLC"},
    [PERF_COUNT_HW_CACHE_DTLB] = {"dtlb", "dTLB"},
    [PERF_COUNT_HW_CACHE_ITLB] = {"itlb", "iTLB"},
    [PERF_COUNT_HW_CACHE_BPU] = {"bpu", "branch"},
    [PERF_COUNT_HW_CACHE_NODE] = {"node", "node"},
};

static const struct {
    const char *name, *alias;
    uint64_t operation, result;
} cache_outcomes[] = {
    {"read-accesses", "loads", PERF_COUNT_HW_CACHE_OP_READ, PERF_COUNT_HW_CACHE_RESULT_ACCESS},
    {"read-misses", "load-misses", PERF_COUNT_HW_CACHE_OP_READ, PERF_COUNT_HW_CACHE_RESULT_MISS},
    {"write-accesses", "stores", PERF_COUNT_HW_CACHE_OP_WRITE, PERF_COUNT_HW_CACHE_RESULT_ACCESS},
    {"write-misses", "store-misses", PERF_COUNT_HW_CACHE_OP_WRITE, PERF_COUNT_HW_CACHE_RESULT_MISS},
    {"prefetch-accesses", "prefetches", PERF_COUNT_HW_CACHE_OP_PREFETCH,
     PERF_COUNT_HW_CACHE_RESULT_ACCESS},
    {"prefetch-misses", "prefetch-misses", PERF_COUNT_HW_CACHE_OP_PREFETCH,
     PERF_COUNT_HW_CACHE_RESULT_MISS},
};

static bool is_either(const char *text, const char *name, const char *alias)
{
    return strcasecmp(text, name) == 0 || (alias && strcasecmp(text, alias) == 0);
}

static bool cache_lookup(const char *name, struct perf_event_attr *attr)
{
    bool found = false;

    for (size_t cache = 0; !found && cache < COUNT_OF(caches); cache++) {
        for (size_t i = 0; !found && i < COUNT_OF(cache_outcomes); i++) {
            char *ours = text_format("%s-%s", caches[cache].name, cache_outcomes[i].name);
            char *perfs = text_format("%s-%s", caches[cache].alias, cache_outcomes[i].alias);
            found = is_either(name, ours, perfs);
            if (found) {
                attr->type = PERF_TYPE_HW_CACHE;
                attr->config =
                    cache | cache_outcomes[i].operation << 8 | cache_outcomes[i].result << 16;
            }
            free(ours);
            free(perfs);
        }
    }
    return found;
}

bool generic_lookup(const char *name, struct perf_event_attr *attr)
{
    for (size_t i = 0; i < COUNT_OF(plain_events); i++) {
        if (is_either(name, plain_events[i].name, plain_events[i].alias)) {
            attr->type = plain_events[i].type;
            attr->config = plain_events[i].config;
            return true;
        }
    }
    return cache_lookup(name, attr);
}

static void cache_names(bool with_aliases, text_list *names)
{
    for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
        for (size_t i = 0; i < COUNT_OF(cache_outcomes); i++) {
            array_push(names, text_format("%s-%s", caches[cache].name, cache_outcomes[i].name));
            if (with_aliases)
                array_push(names,
                           text_format("%s-%s", caches[cache].alias, cache_outcomes[i].alias));
        }
    }
}

void generic_names(uint32_t type, bool with_aliases, text_list *names)
{
    if (type == PERF_TYPE_HW_CACHE)
        cache_names(with_aliases, names);
    for (size_t i = 0; i < COUNT_OF(plain_events); i++) {
        if (plain_events[i].type != type)
            continue;
        array_push(names, text_copy(plain_events[i].name));
        if (with_aliases && plain_events[i].alias)
            array_push(names, text_copy(plain_events[i].alias));
    }
}
