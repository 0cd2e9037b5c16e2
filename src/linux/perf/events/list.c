/* --list: the events of one type that this user can count on this machine. */
#include "linux/perf/backend.h"
#include "linux/perf/trial.h"

#include <string.h>

/* Trying thousands of tracepoints would take minutes, so one event that needs the same permission
 * stands for them. Returns what the usable names start with, or NULL if there are none. */
static const char *usable_tracepoints(struct error *cause)
{
    if (trial_can_count("page-faults:k", cause))
        return "";
    return trial_can_count("page-faults:u", cause) ? "syscalls:" : NULL;
}

static void list_type(uint32_t type, text_list *usable, struct error *cause)
{
    const char *prefix = NULL;
    text_list all = {0};

    if (type == PERF_TYPE_TRACEPOINT) {
        prefix = usable_tracepoints(cause);
        (void)tracepoint_names(&all, cause); /* then there are none */
    } else if (type == PERF_TYPE_RAW) {
        perf_backend_explain_no_pmu(cause); /* unless there is a name to try */
        pmu_names(&all);
    } else {
        generic_names(type, false, &all);
    }
    array_each (name, &all)
        if (type == PERF_TYPE_TRACEPOINT ? prefix && text_starts_with(*name, prefix)
                                         : trial_can_count(*name, cause))
            array_push(usable, text_copy(*name));
    if (type == PERF_TYPE_RAW && perf_backend_has_pmu())
        vendor_names(usable);
    text_list_free(&all);
}

static const char *const event_types[] = {[PERF_TYPE_HARDWARE] = "hardware",
                                          [PERF_TYPE_SOFTWARE] = "software",
                                          [PERF_TYPE_TRACEPOINT] = "trace",
                                          [PERF_TYPE_HW_CACHE] = "cache",
                                          [PERF_TYPE_RAW] = "pmu"};

bool counter_list(const char *type, FILE *out, struct error *err)
{
    uint32_t at = 0;

    while (at < COUNT_OF(event_types) && strcmp(event_types[at], type) != 0)
        at++;
    if (at == COUNT_OF(event_types))
        return error_set(
            err, "unknown event type '%s'; use hardware, software, cache, trace or pmu", type);

    text_list usable = {0};
    struct error cause;
    bool ok = true;
    error_set(&cause, "the kernel has none");
    list_type(at, &usable, &cause);
    if (usable.count == 0)
        say_note("no %s event can be counted: %s", type, cause.text);
    array_each (name, &usable)
        if (ok && fprintf(out, "[%s event]: %s\n", type, *name) < 0)
            ok = error_from_errno(err, "cannot write the list of events");
    text_list_free(&usable);
    return ok;
}
