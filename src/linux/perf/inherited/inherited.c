/* Whose counts are whose. A lineage's events give its totals. A thread that was started in it has
 * its own counts once every ring has had a record of its end. The followed thread never leaves
 * records: it has what remains of the totals, if all the others are accounted for. */
#include "open_events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define EVERY_INPUT (~(input_set)0)

struct followed {
    struct lineage lineage;
    struct input_tally total, ended; /* of all its threads, and of those that left records */
    size_t children, children_ended;
    bool has_strays; /* records of a thread that was never added */
    char *refusal;   /* why it could not be followed */
};

struct relative {
    struct followed *followed;
    bool is_first; /* it is the followed thread */
    size_t records;
    struct input_tally *own; /* from its first record on */
};

struct ringed_event {
    struct followed *followed;
    const struct input_event *source;
};

struct inherited_counters {
    struct input_plan plan;
    struct ring_budget budget;
    bool can_record, has_lost_track;
    char *unread; /* why there are no totals; NULL once they have been read */
    ARRAY(struct followed *) followed;
    struct map relatives;     /* by the caller's number */
    struct map ringed_events; /* by the kernel's id */
};

struct inherited_counters *inherited_new(bool with_hardware)
{
    struct inherited_counters *family = must_alloc(1, sizeof *family);

    input_plan_init(&family->plan, with_hardware);
    family->budget = lineage_budget();
    family->can_record = family->budget.rings > 0;
    family->unread = text_copy("the counters were never read");
    return family;
}

bool inherited_has_hardware(const struct inherited_counters *family)
{
    return family->plan.counted >> FIRST_HARDWARE_INPUT != 0;
}

size_t inherited_descriptors(const struct inherited_counters *family)
{
    return family->plan.events.count;
}

static void free_relative(struct relative *relative)
{
    if (relative)
        free(relative->own);
    free(relative);
}

static void add_relative(struct inherited_counters *family, uint32_t thread,
                         struct relative relative)
{
    free_relative(map_remove(&family->relatives, thread));
    map_put(&family->relatives, thread, must_copy(&relative, 1, sizeof relative));
}

/* A thread that was refused before keeps its place. */
static struct followed *followed_for(struct inherited_counters *family, uint32_t thread)
{
    const struct relative *known = map_get(&family->relatives, thread);

    if (known && known->is_first && known->followed->refusal)
        return known->followed;
    struct followed *followed = must_alloc(1, sizeof *followed);
    array_push(&family->followed, followed);
    add_relative(family, thread, (struct relative){.followed = followed, .is_first = true});
    return followed;
}

bool inherited_follow(struct inherited_counters *family, pid_t tid, uint32_t thread, bool from_exec,
                      const int *cpus, size_t cpu_count, struct error *err)
{
    struct followed *followed = followed_for(family, thread);
    bool ok = lineage_open(&followed->lineage, &family->plan, tid, from_exec, cpus, cpu_count,
                           &family->budget, err);

    free(followed->refusal);
    followed->refusal = NULL;
    if (!ok && err->number == ESRCH)
        free_relative(map_remove(&family->relatives, thread));
    else if (!ok)
        followed->refusal = text_copy(err->text);
    array_each (event, &followed->lineage.events) {
        struct ringed_event ringed = {followed, event->source};
        if (event->ring)
            map_put(&family->ringed_events, event->id, must_copy(&ringed, 1, sizeof ringed));
    }
    return ok;
}

void inherited_add_child(struct inherited_counters *family, uint32_t parent, uint32_t child)
{
    const struct relative *elder = map_get(&family->relatives, parent);

    if (!elder || map_get(&family->relatives, child))
        return;
    elder->followed->children++;
    add_relative(family, child, (struct relative){.followed = elder->followed});
}

void inherited_lose_track(struct inherited_counters *family)
{
    family->has_lost_track = true;
}

void inherited_drain(struct inherited_counters *family, counter_record_taker *take, void *context)
{
    array_each (followed, &family->followed)
        lineage_drain(&(*followed)->lineage, take, context);
}

void inherited_take_record(struct inherited_counters *family, uint32_t thread,
                           const struct perf_event_header *record)
{
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        struct lineage_reading reading;
    } read;

    if (record->type != PERF_RECORD_READ || record->size < sizeof read)
        return;
    memcpy(&read, record, sizeof read);
    const struct ringed_event *event = map_get(&family->ringed_events, read.reading.id);
    struct relative *relative = map_get(&family->relatives, thread);
    if (!event)
        return;

    struct followed *followed = event->followed;
    if (!relative || relative->followed != followed || relative->is_first) {
        followed->has_strays = true;
        return;
    }
    if (!relative->own)
        relative->own = must_alloc(1, sizeof *relative->own);
    input_tally_take(relative->own, event->source, read.reading.count, read.reading.running_ns);
    input_tally_take(&followed->ended, event->source, read.reading.count, read.reading.running_ns);
    relative->records++;
    followed->children_ended += relative->records == followed->lineage.ring_count;
    followed->has_strays |= relative->records > followed->lineage.ring_count;
}

bool inherited_stop(struct inherited_counters *family, struct error *err)
{
    bool ok = true;

    array_each (followed, &family->followed)
        ok = ok && lineage_switch(&(*followed)->lineage, false, err);
    array_each (followed, &family->followed) {
        (*followed)->total = (struct input_tally){0};
        ok = ok && lineage_read(&(*followed)->lineage, &(*followed)->total, err);
    }
    free(family->unread);
    family->unread = ok ? NULL : text_copy(err->text);
    return ok;
}

/* ---- Counts ---- */

static void report_nothing(const struct inherited_counters *family, const char *why,
                           struct metric_counts *out)
{
    input_tally_report(&(struct input_tally){0}, &family->plan, 0, why, out);
}

void inherited_total(const struct inherited_counters *family, struct metric_counts *out)
{
    const char *why_not = family->unread;
    struct input_tally total = {0};
    size_t events = 0;

    array_each (followed, &family->followed) {
        input_tally_add(&total, &(*followed)->total, 1);
        events += (*followed)->lineage.events.count;
        if ((*followed)->refusal)
            why_not = (*followed)->refusal;
    }
    if (why_not || events == 0)
        report_nothing(family, why_not ? why_not : "no thread was followed", out);
    else
        input_tally_report(&total, &family->plan, EVERY_INPUT, "CPU time was not counted", out);
}

static const char *why_unrecorded(const struct inherited_counters *family)
{
    return family->can_record ? "it was counted only together with related threads, for want of "
                                "locked memory or file descriptors"
                              : "this kernel counts related threads only together; telling them "
                                "apart needs Linux 6.19";
}

static const char *why_unaccounted(const struct inherited_counters *family,
                                   const struct followed *followed)
{
    if (followed->lineage.ring_count == 0)
        return why_unrecorded(family);
    return "a thread's own counts are known once it and all that it started have ended, and the "
           "kernel's records of that were not all seen; before Linux 6.19 it may give none";
}

static void report_first(const struct inherited_counters *family, const struct followed *followed,
                         struct metric_counts *out)
{
    struct input_tally rest = followed->total;

    input_tally_add(&rest, &followed->ended, -1);
    if (followed->refusal || family->unread)
        report_nothing(family, followed->refusal ? followed->refusal : family->unread, out);
    else if (family->has_lost_track || followed->has_strays)
        report_nothing(family, "records of the threads that it started were lost", out);
    else if (followed->children_ended < followed->children)
        report_nothing(family, why_unaccounted(family, followed), out);
    else
        input_tally_report(&rest, &family->plan,
                           followed->children ? followed->lineage.recorded : EVERY_INPUT,
                           why_unrecorded(family), out);
}

void inherited_thread_counts(const struct inherited_counters *family, uint32_t thread,
                             struct metric_counts *out)
{
    const struct relative *relative = map_get(&family->relatives, thread);

    if (!relative)
        report_nothing(family, "the thread was not followed", out);
    else if (relative->is_first)
        report_first(family, relative->followed, out);
    else if (!relative->own || relative->records != relative->followed->lineage.ring_count)
        report_nothing(family, why_unaccounted(family, relative->followed), out);
    else
        input_tally_report(relative->own, &family->plan, relative->followed->lineage.recorded,
                           why_unrecorded(family), out);
}

void inherited_free(struct inherited_counters *family)
{
    if (!family)
        return;
    array_each (followed, &family->followed) {
        lineage_close(&(*followed)->lineage);
        free((*followed)->refusal);
        free(*followed);
    }
    map_each (entry, &family->relatives)
        free_relative(entry->value);
    map_each (entry, &family->ringed_events)
        free(entry->value);
    array_free(&family->followed);
    map_free(&family->relatives);
    map_free(&family->ringed_events);
    input_plan_free(&family->plan);
    free(family->unread);
    free(family);
}
