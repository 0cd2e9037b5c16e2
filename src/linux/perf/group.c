#include "group.h"

#include "backend.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* What read() gives for READ_FORMAT. */
struct reading {
    uint64_t member_count, enabled, running;
    uint64_t counts[COUNTER_MOST_EVENTS];
};

enum {
    READ_FORMAT =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
};

struct group {
    const struct group_layout *layout;
    ARRAY(int) fds;
    ARRAY(int) leaders; /* one for each kind of core */
    bool is_enabled;
    struct reading last;
};

static bool open_kind(struct group *group, unsigned kind, pid_t tid, enum group_scope scope,
                      struct error *err)
{
    int leader = -1;

    for (size_t i = 0; i < group->layout->members.count; i++) {
        struct perf_event_attr attr = group->layout->members.items[i].event.attr[kind];
        attr.read_format = READ_FORMAT;
        attr.disabled = leader < 0;
        attr.inherit = scope == SCOPE_PROGRAM;
        attr.enable_on_exec = scope == SCOPE_PROGRAM && leader < 0;

        int fd = counter_open(&attr, tid, -1, leader, err);
        if (fd < 0)
            return false;
        array_push(&group->fds, fd);
        if (leader < 0) {
            leader = fd;
            array_push(&group->leaders, fd);
        }
    }
    return true;
}

struct group *group_open(const struct group_layout *layout, pid_t tid, enum group_scope scope,
                         struct error *err)
{
    struct group *group = must_alloc(1, sizeof *group);

    group->layout = layout;
    for (unsigned kind = 0; kind < CORE_KINDS; kind++) {
        if (layout->kinds & 1U << kind && !open_kind(group, kind, tid, scope, err)) {
            group_close(group);
            return NULL;
        }
    }
    return group;
}

void group_close(struct group *group)
{
    if (!group)
        return;
    array_each (fd, &group->fds)
        close(*fd);
    array_free(&group->fds);
    array_free(&group->leaders);
    free(group);
}

/* A thread is on one kind of core at a time. So each kind's group is enabled throughout, and their
 * counts and running times add up. */
static bool read_totals(struct group *group, struct reading *totals, struct error *err)
{
    size_t member_count = group->layout->members.count;

    *totals = (struct reading){0};
    array_each (leader, &group->leaders) {
        struct reading part;
        if (!perf_backend_read(*leader, &part, offsetof(struct reading, counts[member_count]), err))
            return false;
        totals->enabled = MAX(totals->enabled, part.enabled);
        totals->running += part.running;
        for (size_t i = 0; i < member_count; i++)
            totals->counts[i] += part.counts[i];
    }
    return true;
}

static bool set_enabled(struct group *group, bool enabled, struct error *err)
{
    array_each (leader, &group->leaders)
        if (!perf_backend_switch(*leader, enabled, err))
            return false;
    group->is_enabled = enabled;
    return true;
}

/* Enabling or disabling another thread's event interrupts the CPU that it last ran on; reading a
 * stopped thread's does not. So only the processor's counters, which are scarce and slow each
 * context switch, are really turned off. The rest run on, and start again from a fresh reading. */
bool group_switch(struct group *group, bool on, struct error *err)
{
    if (!on)
        return group->layout->home != HOME_CORE || set_enabled(group, false, err);
    if (group->is_enabled)
        return read_totals(group, &group->last, err);
    return set_enabled(group, true, err);
}

bool group_read(struct group *group, enum group_reading how, uint64_t *columns, struct error *err)
{
    const struct group_layout *layout = group->layout;
    struct reading now;

    if (!read_totals(group, &now, err))
        return false;
    for (size_t i = 0; i < layout->members.count; i++)
        columns[layout->members.items[i].column] = now.counts[i] - group->last.counts[i];
    if (layout->enabled_column) {
        uint64_t enabled = now.enabled - group->last.enabled;
        columns[layout->enabled_column] = enabled;
        columns[layout->enabled_column + 1] = MIN(enabled, now.running - group->last.running);
    }
    if (how == GROUP_TAKE)
        group->last = now;
    return true;
}
