/* The grammar of event names, and the order in which their kinds are tried.
 *
 *     NAME[:LEVELS]    rHEX[:LEVELS]    SUBSYSTEM:EVENT[:LEVELS]    PMU/TERMS/[:][LEVELS]
 */
#include "linux/perf.h"
#include "linux/perf/event.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_RAW_CODE = 16 };

size_t counter_name_length(const char *list)
{
    size_t length = 0;

    for (bool in_terms = false; list[length] && (list[length] != ',' || in_terms); length++)
        in_terms ^= list[length] == '/';
    return length;
}

void counter_split_names(const char *list, text_list *names)
{
    for (const char *start = list; start;) {
        const char *end = start + counter_name_length(start), *next = *end ? end + 1 : NULL;

        while (start < end && isspace((unsigned char)*start))
            start++;
        while (start < end && isspace((unsigned char)end[-1]))
            end--;
        if (start < end)
            array_push(names, text_copy_part(start, (size_t)(end - start)));
        start = next;
    }
}

const struct perf_event_attr *event_attr(const struct event *event)
{
    return &event->attr[ffs((int)event->kinds) - 1];
}

bool event_is_software(const struct event *event, uint64_t config)
{
    return event_attr(event)->type == PERF_TYPE_SOFTWARE && event_attr(event)->config == config;
}

bool event_is_clock(const struct event *event)
{
    return event_is_software(event, PERF_COUNT_SW_TASK_CLOCK) ||
           event_is_software(event, PERF_COUNT_SW_CPU_CLOCK);
}

/* With the kernel left out, these would read 0 whatever happened. */
static bool happens_in_kernel(const struct event *event)
{
    return event_attr(event)->type == PERF_TYPE_TRACEPOINT ||
           event_is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           event_is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS);
}

void event_set_levels(struct event *event, unsigned levels)
{
    for (unsigned kind = 0; kind < CORE_KINDS; kind++) {
        event->attr[kind].exclude_user = !(levels & LEVEL_USER);
        event->attr[kind].exclude_kernel = !(levels & LEVEL_KERNEL);
        event->attr[kind].exclude_hv = !(levels & LEVEL_HYPERVISOR);
    }
}

/* 0 unless it is made of u, k and h. */
static unsigned parse_levels(const char *letters)
{
    if (letters[strspn(letters, "ukh")])
        return 0;
    return (strchr(letters, 'u') ? LEVEL_USER : 0) | (strchr(letters, 'k') ? LEVEL_KERNEL : 0) |
           (strchr(letters, 'h') ? LEVEL_HYPERVISOR : 0);
}

static enum lookup bad_modifier(const char *letters, struct error *err)
{
    error_set(err, "'%s' is no modifier; use u (user), k (kernel) or h (hypervisor)", letters);
    return LOOKUP_MALFORMED;
}

static bool raw_lookup(const char *name, struct perf_event_attr *attr)
{
    if (name[0] != 'r')
        return false;
    const char *code = name + (text_starts_with(name, "r0x") ? strlen("r0x") : strlen("r"));
    size_t digits = strspn(code, "0123456789abcdefABCDEF");
    if (digits == 0 || digits > LONGEST_RAW_CODE || code[digits])
        return false;
    attr->type = PERF_TYPE_RAW;
    attr->config = strtoull(code, NULL, 16);
    return true;
}

static bool builtin_lookup(const char *name, struct event *event)
{
    struct perf_event_attr attr = {0};

    if (!generic_lookup(name, &attr) && !raw_lookup(name, &attr))
        return false;
    pmu_place(&attr, true, event);
    return true;
}

/* A:B is a tracepoint, or else a vendor's event with its unit mask. */
static enum lookup machine_lookup(const char *name, struct event *event, struct error *err)
{
    struct perf_event_attr attr = {0};
    enum lookup found = pmu_lookup_alias(name, event, err);

    if (found != LOOKUP_UNKNOWN)
        return found;
    found = tracepoint_lookup(name, &attr, err);
    if (found != LOOKUP_FOUND) {
        enum lookup as_vendors = vendor_lookup(name, &attr, err);
        if (as_vendors != LOOKUP_UNKNOWN)
            found = as_vendors;
    }
    if (found == LOOKUP_FOUND) {
        pmu_place(&attr, false, event);
        event->is_system_call = text_starts_with(name, "syscalls:");
    }
    return found;
}

/* Both of these cut up `name`, and store the levels that it ends with, or 0. */
static enum lookup parse_plain(char *name, unsigned *levels, struct event *event, struct error *err)
{
    char *colon = strrchr(name, ':');

    if (colon) {
        *colon = '\0';
        *levels = parse_levels(colon + 1);
        if (!*levels && builtin_lookup(name, event))
            return bad_modifier(colon + 1, err);
        if (!*levels)
            *colon = ':';
    }
    return builtin_lookup(name, event) ? LOOKUP_FOUND : machine_lookup(name, event, err);
}

static enum lookup parse_terms(char *name, unsigned *levels, struct event *event, struct error *err)
{
    const char *pmu = strsep(&name, "/"), *terms = strsep(&name, "/");

    if (!name || !*pmu || !*terms) {
        error_set(err, "write it as PMU/TERMS/, as in cpu/event=0x3c,umask=0/");
        return LOOKUP_MALFORMED;
    }
    *levels = parse_levels(name + (*name == ':'));
    if (*name && !*levels)
        return bad_modifier(name, err);
    return pmu_lookup(pmu, terms, event, err);
}

static void suggest(const char *wanted, struct error *err)
{
    text_list known = {0};
    struct error unreadable;

    generic_names(PERF_TYPE_HARDWARE, true, &known);
    generic_names(PERF_TYPE_SOFTWARE, true, &known);
    generic_names(PERF_TYPE_HW_CACHE, true, &known);
    bool has_suggestion = nearest_suggest_from(&known, wanted, err);
    if (!has_suggestion) {
        pmu_names(&known);
        vendor_names(&known);
        if (strpbrk(wanted, ":_"))
            (void)tracepoint_names(&known, &unreadable); /* then there are fewer to offer */
        has_suggestion = nearest_suggest_from(&known, wanted, err);
    }
    if (!has_suggestion)
        error_append(err, "; `fnstat --list TYPE` shows the hardware, software, cache, trace and "
                          "pmu events");
    text_list_free(&known);
}

enum lookup event_parse(const char *name, unsigned levels, struct event *event, struct error *err)
{
    unsigned own_levels = 0;

    if (strlen(name) > LONGEST_EVENT_NAME) {
        error_set(err, "the event '%.20s...' is longer than %d bytes", name, LONGEST_EVENT_NAME);
        return LOOKUP_MALFORMED;
    }
    if (strpbrk(name, "{}")) {
        error_set(err, "bad event '%s': write a group as -g A,B, without braces", name);
        return LOOKUP_MALFORMED;
    }

    char *base = text_copy(name);
    enum lookup found =
        (strchr(base, '/') ? parse_terms : parse_plain)(base, &own_levels, event, err);
    if (found == LOOKUP_MALFORMED)
        error_set(err, "bad event '%s': %s", name, err->text);
    if (found == LOOKUP_UNKNOWN) {
        error_set(err, "unknown event '%s'", name);
        suggest(base, err);
    }
    free(base);
    if (found != LOOKUP_FOUND)
        return found == LOOKUP_UNKNOWN ? LOOKUP_MALFORMED : found;

    event->has_modifier = own_levels != 0;
    if (event->has_modifier)
        levels = own_levels;
    if (happens_in_kernel(event))
        levels = EVERY_LEVEL;
    if (!levels) {
        error_set(err, "--exclude-user leaves no privilege level to count; add --kernel");
        return LOOKUP_UNAVAILABLE;
    }
    event_set_levels(event, levels);
    return LOOKUP_FOUND;
}

bool counter_check_name(const char *name, struct error *err)
{
    struct event event;

    return event_parse(name, LEVEL_USER, &event, err) != LOOKUP_MALFORMED;
}
