/* PMUs as sysfs describes them. Each has a `type`; `format/TERM` says which bits of the attributes
 * a term fills, as in "config:0-7,32-35"; and `events/ALIAS` holds a list of terms. */
#include "asm/perf_events.h"
#include "linux/perf/backend.h"
#include "linux/perf/event.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static const char *const hybrid_pmus[CORE_KINDS] = {ARCH_HYBRID_PMUS};

enum { CONFIG_BITS = 64 };

/* A file's first line, or NULL. */
static char *pmu_read(const char *pmu, const char *folder, const char *file)
{
    if (pmu[0] == '.' || file[0] == '.' || strchr(file, '/'))
        return NULL;
    char *text = file_read_text("%s/%s/%s%s", perf_backend.pmu_folder, pmu, folder, file);
    if (text)
        text[strcspn(text, "\n")] = '\0';
    return text;
}

bool pmu_has(const char *pmu, const char *folder, const char *file)
{
    char *text = pmu_read(pmu, folder, file);
    bool has = text != NULL;

    free(text);
    return has;
}

bool pmu_type(const char *pmu, uint32_t *type)
{
    int64_t number = file_read_number(-1, "%s/%s/type", perf_backend.pmu_folder, pmu);

    *type = (uint32_t)number;
    return number >= 0 && pmu[0] != '.';
}

/* A folder that is absent has no names. */
static void add_entries(const char *pmu, const char *folder, text_list *names)
{
    char *path = text_format("%s/%s/%s", perf_backend.pmu_folder, pmu, folder);

    (void)file_list_folder(AT_FDCWD, path, names);
    free(path);
}

/* ---- Kinds of core ---- */

static bool is_hybrid(void)
{
    return pmu_has(hybrid_pmus[0], "", "type");
}

unsigned pmu_core_kinds(void)
{
    unsigned kinds = 1;

    for (unsigned kind = 1; kind < CORE_KINDS; kind++)
        if (pmu_has(hybrid_pmus[kind], "", "type"))
            kinds |= 1U << kind;
    return kinds;
}

bool pmu_core_cpus(unsigned kind, cpu_set_t *cpus)
{
    char *text = pmu_read(hybrid_pmus[kind], "", "cpus");

    if (!text)
        return false;
    *cpus = parse_cpu_set(text);
    free(text);
    return true;
}

unsigned pmu_core_kind_of(int cpu)
{
    cpu_set_t cpus;

    for (unsigned kind = 1; kind < CORE_KINDS; kind++)
        if (pmu_core_cpus(kind, &cpus) && CPU_ISSET(cpu, &cpus))
            return kind;
    return 0;
}

static const char *core_pmu(unsigned kind)
{
    return is_hybrid() ? hybrid_pmus[kind] : "cpu";
}

unsigned pmu_core_scale(unsigned kind, const char *alias)
{
    return (unsigned)file_read_number(1, "%s/%s/events/%s.scale", perf_backend.pmu_folder,
                                      core_pmu(kind), alias);
}

void pmu_place(const struct perf_event_attr *attr, bool for_each_kind, struct event *event)
{
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;

    *event = (struct event){.home = HOME_KERNEL, .kinds = EVERY_CORE_KIND};
    for (unsigned kind = 0; kind < CORE_KINDS; kind++)
        event->attr[kind] = *attr;
    if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT)
        return;

    unsigned kinds = 0;
    for (unsigned kind = 0; kind < CORE_KINDS; kind++) {
        uint32_t type = 0;
        if (!pmu_type(hybrid_pmus[kind], &type) || !(for_each_kind || type == attr->type))
            continue;
        kinds |= 1U << kind;
        if (is_generic)
            event->attr[kind].config |= (uint64_t)type << 32;
        else
            event->attr[kind].type = type;
    }
    if (kinds || is_generic || attr->type == PERF_TYPE_RAW) {
        event->home = HOME_CORE;
        event->kinds = kinds ? kinds : 1;
    } else {
        event->home = HOME_DEVICE;
    }
}

/* ---- Terms ---- */

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
    if (strcmp(name, "config") == 0)
        return &attr->config;
    if (strcmp(name, "config1") == 0)
        return &attr->config1;
    return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

/* Spreads `value` over the bits that `format` lists, lowest first. */
static bool fill_bits(const char *term, char *format, uint64_t value, struct perf_event_attr *attr,
                      struct error *err)
{
    __u64 *word = config_word(attr, strsep(&format, ":"));
    uint64_t first = 0, last = 0;
    unsigned width = 0;

    if (!word || !format)
        return error_set(err, "the term %s needs an attribute that fnstat cannot set", term);
    for (const char *at = format; parse_next_range(&at, &first, &last);) {
        for (uint64_t bit = first; bit <= last && bit < CONFIG_BITS; bit++, width++) {
            *word = (*word & ~(1ULL << bit)) | (value & 1) << bit;
            value >>= 1;
        }
    }
    return value == 0 || error_set(err, "the value of %s does not fit in %u bits", term, width);
}

static bool unknown_term(const char *pmu, const char *term, struct error *err)
{
    text_list known = {0};

    add_entries(pmu, "format", &known);
    add_entries(pmu, "events", &known);
    error_set(err, "the PMU %s has no term or event '%s'", pmu, term);
    nearest_suggest_from(&known, term, err);
    text_list_free(&known);
    return false;
}

/* Applies TERM=VALUE, or TERM, which means TERM=1. */
static bool apply_term(const char *pmu, char *text, struct perf_event_attr *attr, struct error *err)
{
    const char *term = strsep(&text, "=");
    uint64_t value = 1;

    if (strcmp(term, "name") == 0 || strcmp(term, "period") == 0)
        return true; /* perf's own, which change no count */
    if (text) {
        char *end = NULL;
        errno = 0;
        value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
        if (!isdigit((unsigned char)text[0]) || *end || errno)
            return error_set(err, "the value of %s must be a 64-bit number, not '%s'", term, text);
    }

    __u64 *word = config_word(attr, term);
    if (word) {
        *word = value;
        return true;
    }
    char *format = pmu_read(pmu, "format/", term);
    bool ok = format ? fill_bits(term, format, value, attr, err) : unknown_term(pmu, term, err);
    free(format);
    return ok;
}

/* A term may be an alias, which stands for plain terms. */
static bool encode(const char *pmu, const char *terms, struct perf_event_attr *attr,
                   struct error *err)
{
    char *copy = text_copy(terms);
    bool ok = true;

    for (char *rest = copy; ok && rest;) {
        char *term = strsep(&rest, ",");
        char *alias = pmu_read(pmu, "events/", term);
        for (char *plain = alias ? alias : term; ok && plain;)
            ok = apply_term(pmu, strsep(&plain, ","), attr, err);
        free(alias);
    }
    free(copy);
    return ok;
}

bool pmu_core_event(unsigned kind, const char *terms, struct perf_event_attr *attr)
{
    const char *pmu = core_pmu(kind);
    struct error absent;

    *attr = (struct perf_event_attr){0};
    return pmu_type(pmu, &attr->type) && encode(pmu, terms, attr, &absent);
}

/* ---- Names ---- */

/* A hybrid processor has no PMU called cpu, so that name means each kind that knows the terms. */
static enum lookup hybrid_lookup(const char *terms, struct event *event, struct error *err)
{
    *event = (struct event){.home = HOME_CORE};
    for (unsigned kind = 0; kind < CORE_KINDS; kind++) {
        struct perf_event_attr *attr = &event->attr[kind];
        if (pmu_type(hybrid_pmus[kind], &attr->type) && encode(hybrid_pmus[kind], terms, attr, err))
            event->kinds |= 1U << kind;
    }
    return event->kinds ? LOOKUP_FOUND : LOOKUP_MALFORMED;
}

static enum lookup absent_pmu(const char *pmu, struct error *err)
{
    text_list known = {0};

    if (strcmp(pmu, "cpu") == 0) {
        perf_backend_explain_no_pmu(err);
        return LOOKUP_UNAVAILABLE;
    }
    for (unsigned kind = 0; kind < CORE_KINDS; kind++) {
        if (strcmp(pmu, hybrid_pmus[kind]) == 0) {
            error_set(err, "this machine has no %s PMU; write cpu/.../ for any kind of core", pmu);
            return LOOKUP_UNAVAILABLE;
        }
    }
    add_entries("", "", &known);
    error_set(err, "there is no PMU '%s' in %s", pmu, perf_backend.pmu_folder);
    nearest_suggest_from(&known, pmu, err);
    text_list_free(&known);
    return LOOKUP_MALFORMED;
}

enum lookup pmu_lookup(const char *pmu, const char *terms, struct event *event, struct error *err)
{
    struct perf_event_attr attr = {0};

    if (strcmp(pmu, "cpu") == 0 && is_hybrid())
        return hybrid_lookup(terms, event, err);
    if (!pmu_type(pmu, &attr.type))
        return absent_pmu(pmu, err);
    if (!encode(pmu, terms, &attr, err))
        return LOOKUP_MALFORMED;
    if (pmu_has(pmu, "", "cpumask")) {
        error_set(err, "the PMU %s counts for a whole socket, not a thread; use `perf stat -a`",
                  pmu);
        return LOOKUP_UNAVAILABLE;
    }
    pmu_place(&attr, false, event);
    return LOOKUP_FOUND;
}

enum lookup pmu_lookup_alias(const char *alias, struct event *event, struct error *err)
{
    text_list pmus = {0};
    enum lookup found = LOOKUP_UNKNOWN;

    add_entries("", "", &pmus);
    array_each (pmu, &pmus)
        if (found == LOOKUP_UNKNOWN && !strchr(alias, '.') && pmu_has(*pmu, "events/", alias))
            found = pmu_lookup(text_starts_with(*pmu, "cpu_") ? "cpu" : *pmu, alias, event, err);
    text_list_free(&pmus);
    return found;
}

void pmu_names(text_list *names)
{
    text_list pmus = {0};

    add_entries("", "", &pmus);
    array_each (pmu, &pmus) {
        text_list aliases = {0};
        add_entries(*pmu, "events", &aliases);
        array_each (alias, &aliases)
            if (!strchr(*alias, '.')) /* ALIAS.unit and ALIAS.scale are no events */
                array_push(names, text_format("%s/%s/", *pmu, *alias));
        text_list_free(&aliases);
    }
    text_list_free(&pmus);
}
