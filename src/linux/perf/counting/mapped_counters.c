/* Mapped counters: counters that the kernel keeps up to date in memory.
 *
 * A software event that samples every occurrence into a ring that nobody drains is counted by the
 * ring's head. That makes each event dearer, so mapped counters are only for threads that probe
 * often. */
#include "linux/perf/backend.h"
#include "linux/perf/counters.h"
#include "setup.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static const struct perf_event_attr switches_attr = {
    USER_MODE_EVENT(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK), .sample_type = PERF_SAMPLE_TIME,
    .sample_id_all = 1, .context_switch = 1};

/* Returns its descriptor, or -1. */
static int add_mapped_counter(mapped_counter_list *list, struct mapped_counter counter,
                              const struct perf_event_attr *attr, pid_t tid, int leader,
                              struct error *err)
{
    counter.size = counter.kind == MAPPED_HARDWARE ? MEMORY_PAGE : 2 * MEMORY_PAGE;
    counter.fd = counter_open(attr, tid, -1, leader, err);
    if (counter.fd < 0)
        return -1;
    counter.page = mmap(NULL, counter.size, PROT_READ, MAP_SHARED, counter.fd, 0);
    if (counter.page == MAP_FAILED) {
        error_from_errno(err, "cannot map a counter; `ulimit -l` may be too low");
        close(counter.fd);
        return -1;
    }
    array_push(list, counter);
    return counter.fd;
}

static bool add_rings(const struct group_layout *group, pid_t tid, mapped_counter_list *list,
                      struct error *err)
{
    array_each (member, &group->members) {
        struct perf_event_attr attr = *event_attr(&member->event);
        attr.sample_period = 1;
        attr.sample_type = 0;
        attr.disabled = 1;
        if (member->shown->is_sampled &&
            add_mapped_counter(
                list, (struct mapped_counter){.kind = MAPPED_RING, .column = member->column}, &attr,
                tid, -1, err) < 0)
            return false;
    }
    return true;
}

static bool add_hardware(const struct group_layout *group, pid_t tid, mapped_counter_list *list,
                         struct error *err)
{
    for (unsigned kind = 0; kind < CORE_KINDS; kind++) {
        int leader = -1;
        for (size_t i = 0; group->kinds & 1U << kind && i < group->members.count; i++) {
            struct perf_event_attr attr = group->members.items[i].event.attr[kind];
            struct mapped_counter counter = {
                .kind = MAPPED_HARDWARE,
                .column = group->members.items[i].column,
                .enabled_column = i == 0 ? group->enabled_column : 0,
            };
            attr.disabled = i == 0;
            int fd = add_mapped_counter(list, counter, &attr, tid, leader, err);
            if (fd < 0)
                return false;
            leader = i == 0 ? fd : leader;
        }
    }
    return true;
}

bool mapped_counters_open(const struct counter_plan *plan, pid_t tid, mapped_counter_list *list,
                          struct error *err)
{
    /* Wall time needs the records too, to leave out the waits for a CPU around a stop. */
    bool wants_switches = plan->setup->has_switch_records && !plan->time_unavailable, ok = true;

    array_each (event, &plan->events)
        wants_switches |= !event->unavailable && (event->is_time || event->is_switches);
    if (wants_switches)
        ok = add_mapped_counter(list, (struct mapped_counter){.kind = MAPPED_SWITCHES},
                                &switches_attr, tid, -1, err) >= 0;
    array_each (group, &plan->setup->groups)
        ok = ok && (group->home != HOME_KERNEL || add_rings(group, tid, list, err));
    array_each (group, &plan->setup->groups)
        ok = ok && (group->home != HOME_CORE || add_hardware(group, tid, list, err));
    return ok;
}

/* Switch records stay on, as they must go in and out by turns. */
bool mapped_counters_switch(const mapped_counter_list *list, bool on, struct error *err)
{
    array_each (counter, list)
        if ((counter->kind == MAPPED_RING || counter->enabled_column) &&
            !perf_backend_switch(counter->fd, on, err))
            return false;
    return true;
}

bool mapped_counters_check(const mapped_counter_list *list, struct error *err)
{
    array_each (counter, list) {
        const volatile struct perf_event_mmap_page *page = counter->page;
        uint64_t count = 0;
        if (counter->kind != MAPPED_RING)
            continue;
        if (!perf_backend_read(counter->fd, &count, sizeof count, err))
            return false;
        if (page->data_head / sizeof(struct perf_event_header) < count)
            return error_set(err, "the kernel did not record every event, so counts may be too "
                                  "low; use --engine trap");
    }
    return true;
}

void mapped_counters_close(mapped_counter_list *list)
{
    array_each (counter, list) {
        (void)munmap((void *)counter->page, counter->size); /* fails only for a bad address */
        close(counter->fd);
    }
    array_free(list);
}

/* Taking our own name again leaves a record, which ends with the time. */
static bool stamp_a_record(const struct perf_event_mmap_page *page, uint64_t *lead_ns)
{
    enum { LONGEST_NAME = 16, MOST_TRIES = 4, PROMPT_NS = 20000 };
    char name[LONGEST_NAME];
    uint64_t began_ns = 0, ended_ns = UINT64_MAX;

    if (prctl(PR_GET_NAME, name) != 0)
        return false;
    for (int tries = 0; tries < MOST_TRIES && ended_ns - began_ns > PROMPT_NS; tries++) {
        began_ns = clock_now_ns();
        if (prctl(PR_SET_NAME, name) != 0)
            return false;
        ended_ns = clock_now_ns();
    }

    const uint64_t *words = (const void *)((const char *)page + MEMORY_PAGE);
    uint64_t count = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) / sizeof *words;
    if (count)
        *lead_ns = words[count - 1] - ended_ns;
    return count;
}

/* The records cannot be on CLOCK_MONOTONIC: it drifts from task-clock, from which they are taken.
 * For the same reason an answer is good only for a moment. */
bool mapped_counters_clock_lead(uint64_t *lead_ns)
{
    static const struct perf_event_attr attr = {DUMMY_EVENT, .sample_type = PERF_SAMPLE_TIME,
                                                .sample_id_all = 1, .comm = 1};
    static uint64_t known_ns, known_until_ns;
    mapped_counter_list own = {0};
    struct error ignored;

    if (clock_now_ns() >= known_until_ns &&
        add_mapped_counter(&own, (struct mapped_counter){.kind = MAPPED_RING}, &attr, 0, -1,
                           &ignored) >= 0 &&
        stamp_a_record(own.items->page, &known_ns))
        known_until_ns = clock_now_ns() + MILLISECONDS(10);
    mapped_counters_close(&own);
    *lead_ns = known_ns;
    return clock_now_ns() < known_until_ns;
}

static bool allows_own_reads(const struct group_layout *group, struct error *why)
{
    mapped_counter_list list = {0};
    bool ok = add_hardware(group, 0, &list, why);

    array_each (counter, &list)
        ok = ok && arch_can_read_counter(counter->page, why);
    mapped_counters_close(&list);
    return ok;
}

bool counter_plan_can_map(const struct counter_plan *plan, struct error *why)
{
    array_each (column, &plan->setup->switch_columns)
        if (column->is_migrations)
            return error_set(why, "only the tracer can tell its own migrations from the program's");
    array_each (group, &plan->setup->groups) {
        array_each (member, &group->members) {
            const char *name = member->shown->name;
            /* These tracepoints add a length of time, not 1. */
            if (member->event.home == HOME_DEVICE || member->event.home != group->home ||
                text_starts_with(name, "sched:sched_stat_"))
                return error_set(why, "%s can only be read by a system call", name);
        }
        if (group->home == HOME_CORE && !allows_own_reads(group, why))
            return false;
    }
    return true;
}
