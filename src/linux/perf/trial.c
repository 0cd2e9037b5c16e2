#include "trial.h"

#include "backend.h"
#include "switch_log.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The kernel rotates groups each tick, and a tick is at most 10 ms. */
enum { LONGEST_TURN_NS = 25 * 1000 * 1000 };

/* The columns of a trial's reading. */
enum { COUNT_COLUMN, ENABLED_COLUMN, RUNNING_COLUMN, TRIAL_COLUMNS };

int trial_open_attr(const struct perf_event_attr *attr, struct error *err)
{
    struct perf_event_attr disabled = *attr;

    disabled.disabled = 1;
    return counter_open(&disabled, 0, -1, -1, err);
}

static bool was_opened(int fd)
{
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

bool counter_try(const struct perf_event_attr *attr, struct error *err)
{
    return was_opened(trial_open_attr(attr, err));
}

static int open_on_cores(struct event *event, struct error *err)
{
    unsigned kinds = 0;
    int kept = -1;

    for (unsigned kind = 0; kind < CORE_KINDS; kind++) {
        int fd = event->kinds & 1U << kind ? trial_open_attr(&event->attr[kind], err) : -1;
        if (fd < 0)
            continue;
        kinds |= 1U << kind;
        if (kept >= 0)
            close(kept);
        kept = fd;
    }
    if (kinds)
        event->kinds = kinds;
    return kept;
}

int trial_open(struct event *event, struct error *err)
{
    if (event->home == HOME_CORE)
        return open_on_cores(event, err);

    int fd = trial_open_attr(event_attr(event), err);
    if (fd >= 0)
        return fd;
    if (event->home == HOME_DEVICE && err->number == EINVAL && !event->has_modifier)
        event_set_levels(event, EVERY_LEVEL); /* msr, for one, cannot tell them apart */
    else if (event->is_system_call && err->number == EACCES)
        event_set_levels(event, LEVEL_USER); /* these fire with the caller's registers */
    else
        return -1;
    return trial_open_attr(event_attr(event), err);
}

bool trial_records_stand_in(const struct event *event, const struct error *refusal)
{
    return refusal->number == EACCES && (event_is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
                                         event_is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS));
}

bool trial_can_count(const char *name, struct error *cause)
{
    struct event event;

    if (event_parse(name, LEVEL_USER, &event, cause) != LOOKUP_FOUND)
        return false;
    return was_opened(trial_open(&event, cause)) ||
           (trial_records_stand_in(&event, cause) &&
            was_opened(trial_open_attr(&switch_log_attr, cause)));
}

static bool explain_never_scheduled(struct error *err)
{
    return error_set(err, "the kernel never schedules its group, since too few counters are free; "
                          "use smaller groups, stop other profilers, or free one with `sudo sysctl "
                          "kernel.nmi_watchdog=0`");
}

static bool gets_a_turn(struct group *group, enum trial_patience patience, struct error *err)
{
    uint64_t deadline = clock_now_ns() + (patience == TRIAL_AT_ONCE ? 0 : LONGEST_TURN_NS);
    uint64_t columns[TRIAL_COLUMNS] = {0};

    if (!group_switch(group, true, err))
        return false;
    do {
        if (!group_read(group, GROUP_TAKE, columns, err))
            return false;
        if (columns[RUNNING_COLUMN] > 0)
            return true;
    } while (clock_now_ns() < deadline);
    return explain_never_scheduled(err);
}

/* A hybrid processor's group runs only on its own kind of core, so the trial goes there. If we may
 * not, neither may the program, and there is nothing to learn. */
static bool runs_on_kind(struct group *group, unsigned kind, enum trial_patience patience,
                         struct error *err)
{
    cpu_set_t allowed, wanted;

    if (!pmu_core_cpus(kind, &wanted))
        return gets_a_turn(group, patience, err);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return true;
    CPU_AND(&wanted, &wanted, &allowed);
    if (sched_setaffinity(0, sizeof wanted, &wanted) != 0)
        return true;
    bool runs = gets_a_turn(group, patience, err);
    if (sched_setaffinity(0, sizeof allowed, &allowed) != 0)
        return error_from_errno(err, "cannot restore fnstat's CPU affinity");
    return runs;
}

bool trial_group_runs(const struct group_layout *layout, enum trial_patience patience,
                      struct error *err)
{
    struct group_layout trial = {.home = layout->home, .enabled_column = ENABLED_COLUMN};
    bool runs = true;

    for (size_t i = 0; i < layout->members.count; i++)
        array_push(&trial.members,
                   {.event = layout->members.items[i].event, .column = COUNT_COLUMN});
    for (unsigned kind = 0; runs && kind < CORE_KINDS; kind++) {
        trial.kinds = layout->kinds & 1U << kind;
        if (!trial.kinds)
            continue;
        struct group *group = group_open(&trial, 0, SCOPE_THREAD, err);
        if (!group && (err->number == EINVAL || err->number == ENOSPC))
            error_set(err, "its group cannot be on the hardware all at once; use smaller groups");
        runs = group && runs_on_kind(group, kind, patience, err);
        group_close(group);
    }
    array_free(&trial.members);
    return runs;
}

bool counter_measure(const char *name, void (*work)(void *context), void *context, uint64_t *count,
                     struct error *err)
{
    struct member member = {.column = COUNT_COLUMN};
    uint64_t columns[TRIAL_COLUMNS] = {0};

    if (event_parse(name, LEVEL_USER, &member.event, err) != LOOKUP_FOUND)
        return false;
    int fd = trial_open(&member.event, err);
    if (fd < 0)
        return false;

    struct group_layout layout = {
        .members = {.items = &member, .count = 1},
        .home = member.event.home,
        .kinds = member.event.home == HOME_CORE ? member.event.kinds : 1,
        .enabled_column = ENABLED_COLUMN,
    };
    struct group *group = group_open(&layout, 0, SCOPE_THREAD, err);
    bool ok = group && group_switch(group, true, err);
    if (ok)
        work(context);
    ok = ok && group_read(group, GROUP_TAKE, columns, err) &&
         (columns[RUNNING_COLUMN] > 0 || explain_never_scheduled(err));
    group_close(group);
    close(fd);
    *count = columns[COUNT_COLUMN];
    return ok;
}
