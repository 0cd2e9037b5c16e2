#include "open_events.h"

#include "linux/perf/backend.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    BUDGET_PAGES = 1536,  /* three quarters of the usual limit on locked memory */
    LEAST_RING_PAGES = 2, /* a page holds the records of 64 threads */
    MOST_RING_PAGES = 16,
};

/* Between related threads the kernel swaps whole sets of events to save time, and then swaps their
 * counts back in pairs by position, though two sets need not be in the same order. With
 * PERF_SAMPLE_READ it never swaps them. Linux allows that with `inherit` since 6.12. */
static void ask_for_records(struct perf_event_attr *attr)
{
    attr->inherit = attr->inherit_stat = attr->sample_id_all = 1;
    attr->sample_type = COUNTER_RECORD_ID | PERF_SAMPLE_READ;
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
}

struct ring_budget ring_budget_at_start(void)
{
    struct perf_event_attr attr = {DUMMY_EVENT};
    struct error too_old;

    ask_for_records(&attr);
    if (!counter_try(&attr, &too_old))
        return (struct ring_budget){0};
    return (struct ring_budget){INHERITED_MOST_RINGS, BUDGET_PAGES};
}

struct opening {
    struct open_events *opened;
    pid_t tid;
    bool from_exec;
    const int *cpus;
    unsigned *kind_of; /* each of `cpus` */
    size_t cpu_count;
    struct ring_budget budget;
    size_t ring_pages; /* of data; a ring has one more */
    input_set unrecorded;
    struct error *err;
};

/* The caller's rings may have left less locked memory than the budget, so a ring makes do with
 * fewer pages, and later ones do the same. Without any, an event still adds to the totals. */
static void map_ring(struct opening *opening, struct open_event *event, input_set inputs)
{
    for (; opening->ring_pages > 0; opening->ring_pages /= 2) {
        event->data_bytes = opening->ring_pages * MEMORY_PAGE;
        void *ring = mmap(NULL, MEMORY_PAGE + event->data_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                          event->fd, 0);
        if (ring != MAP_FAILED) {
            event->ring = ring;
            opening->opened->ring_count++;
            return;
        }
    }
    opening->unrecorded |= inputs;
    opening->budget = (struct ring_budget){0};
}

static bool open_group(struct opening *opening, const struct input_event *leader, size_t size,
                       int cpu)
{
    int leader_fd = -1;

    for (const struct input_event *source = leader; source < leader + size; source++) {
        struct perf_event_attr attr = source->attr;
        attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;
        attr.inherit = 1;
        attr.disabled = source->is_leader;
        attr.enable_on_exec = source->is_leader && opening->from_exec;
        if (cpu >= 0)
            ask_for_records(&attr);

        struct open_event event = {.source = source};
        event.fd = counter_open(&attr, opening->tid, cpu, leader_fd, opening->err);
        if (event.fd < 0)
            return false;
        if (source->is_leader)
            leader_fd = event.fd;
        struct event_reading first = {0};
        bool ok = cpu < 0 || perf_backend_read(event.fd, &first, sizeof first, opening->err);
        event.id = first.id;
        if (ok && cpu >= 0)
            map_ring(opening, &event, leader->times);
        array_push(&opening->opened->events, event);
        if (!ok)
            return false;
    }
    return true;
}

static size_t cpus_for(const struct opening *opening, const struct input_event *event)
{
    size_t count = 0;

    for (size_t i = 0; i < opening->cpu_count; i++)
        count += event->kinds >> opening->kind_of[i] & 1;
    return count;
}

static bool spend(struct opening *opening, size_t rings)
{
    size_t pages = rings * (1 + opening->ring_pages);

    if (opening->cpu_count == 0 || rings > opening->budget.rings || pages > opening->budget.pages)
        return false;
    opening->budget.rings -= rings;
    opening->budget.pages -= pages;
    return true;
}

/* For each CPU while the budget lasts, and after that once for all of them. */
static bool place_group(struct opening *opening, const struct input_event *leader, size_t size)
{
    if (!spend(opening, size * cpus_for(opening, leader))) {
        opening->unrecorded |= leader->times;
        return open_group(opening, leader, size, -1);
    }
    for (size_t i = 0; i < opening->cpu_count; i++)
        if (leader->kinds & 1U << opening->kind_of[i] &&
            !open_group(opening, leader, size, opening->cpus[i]))
            return false;
    return true;
}

static bool place_groups(struct opening *opening, const struct input_plan *plan)
{
    const struct input_event *events = plan->events.items;
    size_t rings = 0, pages = MOST_RING_PAGES;

    array_each (event, &plan->events)
        rings += cpus_for(opening, event);
    while (pages > LEAST_RING_PAGES && rings * (1 + pages) > opening->budget.pages)
        pages /= 2;
    opening->ring_pages = pages;
    for (size_t first = 0, end = 1; end <= plan->events.count; end++) {
        if (end < plan->events.count && !events[end].is_leader)
            continue;
        if (!place_group(opening, &events[first], end - first))
            return false;
        first = end;
    }
    return true;
}

bool open_events_init(struct open_events *opened, const struct input_plan *plan, pid_t tid,
                      bool from_exec, const int *cpus, size_t cpu_count, struct ring_budget *budget,
                      struct error *err)
{
    struct opening opening = {.opened = opened,
                              .tid = tid,
                              .from_exec = from_exec,
                              .cpus = cpus,
                              .cpu_count = cpu_count <= budget->rings ? cpu_count : 0,
                              .budget = *budget,
                              .err = err};
    bool is_hybrid = opening.cpu_count && pmu_core_kinds() != 1;

    opening.kind_of = must_alloc(opening.cpu_count, sizeof *opening.kind_of);
    for (size_t i = 0; is_hybrid && i < opening.cpu_count; i++)
        opening.kind_of[i] = pmu_core_kind_of(cpus[i]);
    bool ok = place_groups(&opening, plan) && (from_exec || open_events_switch(opened, true, err));
    free(opening.kind_of);
    if (!ok) {
        open_events_close(opened);
        return false;
    }
    opened->recorded = plan->counted & ~opening.unrecorded;
    *budget = opening.budget;
    return true;
}

void open_events_close(struct open_events *opened)
{
    array_each (event, &opened->events) {
        if (event->ring)
            (void)munmap(event->ring, MEMORY_PAGE + event->data_bytes);
        close(event->fd);
    }
    array_free(&opened->events);
    *opened = (struct open_events){0};
}

bool open_events_switch(const struct open_events *opened, bool on, struct error *err)
{
    array_each (event, &opened->events)
        if (event->source->is_leader && !perf_backend_switch(event->fd, on, err))
            return false;
    return true;
}

bool open_events_read(const struct open_events *opened, struct input_tally *tally,
                      struct error *err)
{
    array_each (event, &opened->events) {
        struct event_reading reading;
        if (!perf_backend_read(event->fd, &reading, sizeof reading, err))
            return false;
        input_tally_take(tally, event->source, reading.count, reading.running_ns);
    }
    return true;
}
