/* --list: the events of one type that this user can count on this machine. */
#include "linux/perf/backend.h"
#include "linux/perf/trial.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool was_opened(int fd)
{
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

static bool is_usable(const char *name, struct error *cause)
{
    struct event event;

    if (event_parse(name, LEVEL_USER, &event, cause) != LOOKUP_FOUND)
        return false;
    return was_opened(trial_open(&event, cause)) ||
           (trial_records_stand_in(&event, cause) && was_opened(trial_open_switch_records(cause)));
}

/* Empties `all`. */
static void keep_usable(text_list *all, text_list *usable, struct error *cause)
{
    array_each (name, all)
        if (is_usable(*name, cause))
            array_push(usable, text_copy(*name));
    text_list_free(all);
}

static void list_generic(uint32_t type, text_list *usable, struct error *cause)
{
    text_list all = {0};

    generic_names(type, false, &all);
    keep_usable(&all, usable, cause);
}

/* Trying thousands of tracepoints would take minutes, so one event that needs the same permission
 * stands for them. */
static void list_tracepoints(uint32_t type, text_list *usable, struct error *cause)
{
    bool counts_kernel = is_usable("page-faults:k", cause);
    bool counts_user = counts_kernel || is_usable("page-faults:u", cause);
    text_list all = {0};

    (void)type;
    if (!tracepoint_names(&all, cause))
        return;
    array_each (name, &all)
        if (counts_kernel || (counts_user && text_starts_with(*name, "syscalls:")))
            array_push(usable, text_copy(*name));
    text_list_free(&all);
}

static void list_pmus(uint32_t type, text_list *usable, struct error *cause)
{
    text_list all = {0};

    (void)type;
    perf_backend_explain_no_pmu(cause); /* unless there is a name to try */
    pmu_names(&all);
    keep_usable(&all, usable, cause);
    if (perf_backend_has_pmu())
        vendor_names(usable);
}

static const struct {
    const char *name;
    void (*list)(uint32_t type, text_list *usable, struct error *cause);
    uint32_t type;
} event_types[] = {
    {"hardware", list_generic, PERF_TYPE_HARDWARE},
    {"software", list_generic, PERF_TYPE_SOFTWARE},
    {"cache", list_generic, PERF_TYPE_HW_CACHE},
    {"trace", list_tracepoints, PERF_TYPE_TRACEPOINT},
    {"pmu", list_pmus, PERF_TYPE_RAW},
};

bool counter_list(const char *type, FILE *out, struct error *err)
{
    size_t at = 0;

    while (at < COUNT_OF(event_types) && strcmp(event_types[at].name, type) != 0)
        at++;
    if (at == COUNT_OF(event_types))
        return error_set(
            err, "unknown event type '%s'; use hardware, software, cache, trace or pmu", type);

    text_list usable = {0};
    struct error cause;
    bool ok = true;
    error_set(&cause, "the kernel has none");
    event_types[at].list(event_types[at].type, &usable, &cause);
    if (usable.count == 0)
        say_note("no %s event can be counted: %s", type, cause.text);
    array_each (name, &usable)
        if (ok && fprintf(out, "[%s event]: %s\n", type, *name) < 0)
            ok = error_from_errno(err, "cannot write the list of events");
    text_list_free(&usable);
    return ok;
}
