/* Whose counts are whose. A followed thread's events give totals for it and its descendants. A
 * descendant has its own counts once every ring has had a record of its end. The followed thread
 * leaves no records: it has what remains of the totals, if all the others are accounted for. */
#include "open_events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define EVERY_INPUT (~(input_set)0)

struct followed {
    struct open_events opened;
    struct input_tally total, ended; /* of all its threads, and of those that left records */
    size_t children, children_ended;
    bool has_unknown_threads; /* records of a thread that was never added */
    char *refusal;            /* why it could not be followed */
};

struct counted_thread {
    struct followed *followed;
    bool is_followed; /* itself, and not only as a descendant */
    size_t records;
    struct input_tally *own; /* from its first record on */
};

struct inherited_counters {
    struct input_plan plan;
    struct ring_budget budget;
    bool can_record, has_lost_track;
    char *unread; /* why there are no totals; NULL once they have been read */
    ARRAY(struct followed *) followed;
    struct map threads;       /* by the caller's number */
    struct map ringed_events; /* by the kernel's id */
};

struct inherited_counters *inherited_new(bool with_hardware)
{
    struct inherited_counters *counters = must_alloc(1, sizeof *counters);

    input_plan_init(&counters->plan, with_hardware);
    counters->budget = ring_budget_at_start();
    counters->can_record = counters->budget.rings > 0;
    counters->unread = text_copy("the counters were never read");
    return counters;
}

bool inherited_has_hardware(const struct inherited_counters *counters)
{
    return counters->plan.counted >> FIRST_HARDWARE_INPUT != 0;
}

size_t inherited_descriptors(const struct inherited_counters *counters)
{
    return counters->plan.events.count;
}

static void free_thread(struct counted_thread *counted)
{
    if (counted)
        free(counted->own);
    free(counted);
}

static void add_thread(struct inherited_counters *counters, uint32_t thread,
                       struct counted_thread counted)
{
    free_thread(map_remove(&counters->threads, thread));
    map_put(&counters->threads, thread, must_copy(&counted, 1, sizeof counted));
}

/* A thread that was refused before keeps its place. */
static struct followed *followed_for(struct inherited_counters *counters, uint32_t thread)
{
    const struct counted_thread *known = map_get(&counters->threads, thread);

    if (known && known->is_followed && known->followed->refusal)
        return known->followed;
    struct followed *followed = must_alloc(1, sizeof *followed);
    array_push(&counters->followed, followed);
    add_thread(counters, thread,
               (struct counted_thread){.followed = followed, .is_followed = true});
    return followed;
}

bool inherited_follow(struct inherited_counters *counters, pid_t tid, uint32_t thread,
                      bool from_exec, const int *cpus, size_t cpu_count, struct error *err)
{
    struct followed *followed = followed_for(counters, thread);
    bool ok = open_events_init(&followed->opened, &counters->plan, tid, from_exec, cpus, cpu_count,
                               &counters->budget, err);

    free(followed->refusal);
    followed->refusal = NULL;
    if (!ok && err->number == ESRCH)
        free_thread(map_remove(&counters->threads, thread));
    else if (!ok)
        followed->refusal = text_copy(err->text);
    array_each (event, &followed->opened.events) {
        event->owner = followed;
        if (event->ring)
            map_put(&counters->ringed_events, event->id, event);
    }
    return ok;
}

void inherited_add_child(struct inherited_counters *counters, uint32_t parent, uint32_t child)
{
    const struct counted_thread *known = map_get(&counters->threads, parent);

    if (!known || map_get(&counters->threads, child))
        return;
    known->followed->children++;
    add_thread(counters, child, (struct counted_thread){.followed = known->followed});
}

void inherited_lose_track(struct inherited_counters *counters)
{
    counters->has_lost_track = true;
}

/* A record of loss needs no answer: the threads that it is about will lack some of theirs. */
void inherited_drain(struct inherited_counters *counters, counter_record_taker *take, void *context)
{
    array_each (followed, &counters->followed)
        array_each (event, &(*followed)->opened.events)
            if (event->ring)
                counter_drain_ring(event->ring, event->data_bytes, PERF_RECORD_READ, take, context);
}

void inherited_take_record(struct inherited_counters *counters, uint32_t thread,
                           const struct perf_event_header *record)
{
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        struct event_reading reading;
    } read;

    if (record->type != PERF_RECORD_READ || record->size < sizeof read)
        return;
    memcpy(&read, record, sizeof read);
    const struct open_event *event = map_get(&counters->ringed_events, read.reading.id);
    struct counted_thread *counted = map_get(&counters->threads, thread);
    if (!event)
        return;

    struct followed *followed = event->owner;
    if (!counted || counted->followed != followed || counted->is_followed) {
        followed->has_unknown_threads = true;
        return;
    }
    if (!counted->own)
        counted->own = must_alloc(1, sizeof *counted->own);
    input_tally_take(counted->own, event->source, read.reading.count, read.reading.running_ns);
    input_tally_take(&followed->ended, event->source, read.reading.count, read.reading.running_ns);
    counted->records++;
    followed->children_ended += counted->records == followed->opened.ring_count;
    followed->has_unknown_threads |= counted->records > followed->opened.ring_count;
}

bool inherited_stop(struct inherited_counters *counters, struct error *err)
{
    bool ok = true;

    array_each (followed, &counters->followed)
        ok = ok && open_events_switch(&(*followed)->opened, false, err);
    array_each (followed, &counters->followed) {
        (*followed)->total = (struct input_tally){0};
        ok = ok && open_events_read(&(*followed)->opened, &(*followed)->total, err);
    }
    free(counters->unread);
    counters->unread = ok ? NULL : text_copy(err->text);
    return ok;
}

/* ---- Counts ---- */

static void report_nothing(const struct inherited_counters *counters, const char *why,
                           struct metric_counts *out)
{
    input_tally_report(&(struct input_tally){0}, &counters->plan, 0, why, out);
}

void inherited_total(const struct inherited_counters *counters, struct metric_counts *out)
{
    const char *why_not = counters->unread;
    struct input_tally total = {0};
    size_t events = 0;

    array_each (followed, &counters->followed) {
        input_tally_add(&total, &(*followed)->total, 1);
        events += (*followed)->opened.events.count;
        if ((*followed)->refusal)
            why_not = (*followed)->refusal;
    }
    if (why_not || events == 0)
        report_nothing(counters, why_not ? why_not : "no thread was followed", out);
    else
        input_tally_report(&total, &counters->plan, EVERY_INPUT, "CPU time was not counted", out);
}

static const char *why_unrecorded(const struct inherited_counters *counters)
{
    return counters->can_record ? "it was counted only together with related threads, for want of "
                                  "locked memory or file descriptors"
                                : "this kernel counts related threads only together; telling them "
                                  "apart needs Linux 6.19";
}

static const char *why_unaccounted(const struct inherited_counters *counters,
                                   const struct followed *followed)
{
    if (followed->opened.ring_count == 0)
        return why_unrecorded(counters);
    return "a thread's own counts are known once it and all that it started have ended, and the "
           "kernel's records of that were not all seen; before Linux 6.19 it may give none";
}

static void report_followed(const struct inherited_counters *counters,
                            const struct followed *followed, struct metric_counts *out)
{
    struct input_tally rest = followed->total;

    input_tally_add(&rest, &followed->ended, -1);
    if (followed->refusal || counters->unread)
        report_nothing(counters, followed->refusal ? followed->refusal : counters->unread, out);
    else if (counters->has_lost_track || followed->has_unknown_threads)
        report_nothing(counters, "records of the threads that it started were lost", out);
    else if (followed->children_ended < followed->children)
        report_nothing(counters, why_unaccounted(counters, followed), out);
    else
        input_tally_report(&rest, &counters->plan,
                           followed->children ? followed->opened.recorded : EVERY_INPUT,
                           why_unrecorded(counters), out);
}

void inherited_thread_counts(const struct inherited_counters *counters, uint32_t thread,
                             struct metric_counts *out)
{
    const struct counted_thread *counted = map_get(&counters->threads, thread);

    if (!counted)
        report_nothing(counters, "the thread was not followed", out);
    else if (counted->is_followed)
        report_followed(counters, counted->followed, out);
    else if (!counted->own || counted->records != counted->followed->opened.ring_count)
        report_nothing(counters, why_unaccounted(counters, counted->followed), out);
    else
        input_tally_report(counted->own, &counters->plan, counted->followed->opened.recorded,
                           why_unrecorded(counters), out);
}

void inherited_free(struct inherited_counters *counters)
{
    if (!counters)
        return;
    array_each (followed, &counters->followed) {
        open_events_close(&(*followed)->opened);
        free((*followed)->refusal);
        free(*followed);
    }
    map_each (entry, &counters->threads)
        free_thread(entry->value);
    array_free(&counters->followed);
    map_free(&counters->threads);
    map_free(&counters->ringed_events);
    input_plan_free(&counters->plan);
    free(counters->unread);
    free(counters);
}
