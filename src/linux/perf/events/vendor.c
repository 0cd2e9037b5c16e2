/* The processor makers' own names for events, through libpfm4. */
#include "linux/perf/event.h"

#include <perfmon/pfmlib.h>
#include <stdlib.h>

/* libpfm4's pfm_perf_encode_arg_t, whose header also redefines the kernel's structures. */
struct perf_encoding {
    struct perf_event_attr *attr;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
};

/* libpfm4's table of generic events reads debugfs, which makes the kernel mount tracefs there. We
 * have those names already, so it is left out. The program must not inherit the setting. */
static bool library_ready(void)
{
    static const char setting[] = "LIBPFM_DISABLED_PMUS";
    static bool is_tried, is_ready;

    if (is_tried)
        return is_ready;

    bool is_ours = !getenv(setting) && setenv(setting, "perf", 1) == 0;
    is_tried = true;
    is_ready = pfm_initialize() == PFM_SUCCESS;
    if (is_ours)
        (void)unsetenv(setting); /* fails only for a bad name */
    return is_ready;
}

enum lookup vendor_lookup(const char *name, struct perf_event_attr *attr, struct error *err)
{
    struct perf_event_attr encoded = {.size = sizeof encoded};
    struct perf_encoding request = {.attr = &encoded, .size = sizeof request};

    if (!library_ready())
        return LOOKUP_UNKNOWN;
    int outcome = pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    if (outcome == PFM_ERR_NOTFOUND || outcome == PFM_ERR_ATTR || outcome == PFM_ERR_INVAL)
        return LOOKUP_UNKNOWN;
    if (outcome != PFM_SUCCESS) {
        error_set(err, "libpfm4 says: %s", pfm_strerror(outcome));
        return LOOKUP_MALFORMED;
    }
    *attr = (struct perf_event_attr){.type = encoded.type,
                                     .config = encoded.config,
                                     .config1 = encoded.config1,
                                     .config2 = encoded.config2};
    return LOOKUP_FOUND;
}

/* Adds EVENT:MASK for each unit mask, or EVENT if it has none. */
static void add_event(int index, text_list *names)
{
    pfm_event_info_t event = {.size = sizeof event};
    size_t before = names->count;

    if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK)
            array_push(names, text_format("%s:%s", event.name, mask.name));
    }
    if (names->count == before)
        array_push(names, text_copy(event.name));
}

void vendor_names(text_list *names)
{
    if (!library_ready())
        return;
    for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index))
            add_event(index, names);
    }
}
