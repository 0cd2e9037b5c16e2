/* Which events share a group, and which column each gets.
 *
 * Each group costs system calls at each stop, and hardware groups take turns, so there are as few
 * as will run: one for all that the kernel counts itself, one for each -g that needs hardware, and
 * the other hardware events packed first-fit. */
#include "linux/perf/trial.h"
#include "setup.h"

#include <stdlib.h>

static void add_member(struct counter_plan *plan, struct group_layout *group,
                       struct candidate *candidate)
{
    if (group->home != HOME_KERNEL && !group->enabled_column) {
        group->enabled_column = plan->column_count;
        plan->column_count += 2;
    }
    candidate->shown->column = plan->column_count++;
    candidate->shown->enabled_column = group->enabled_column;
    array_push(&group->members,
               (struct member){candidate->event, candidate->shown->column, candidate->shown});
}

static struct group_layout *add_group(struct counter_plan *plan, enum event_home home,
                                      unsigned kinds)
{
    array_push(&plan->setup->groups, (struct group_layout){.home = home, .kinds = kinds});
    return &plan->setup->groups.items[plan->setup->groups.count - 1];
}

static bool is_waiting(const struct candidate *candidate)
{
    return !candidate->shown->unavailable && !candidate->shown->column && !candidate->from_records;
}

/* Gives the events one group if it runs, and else the cause. */
static void place_together(struct counter_plan *plan, struct candidate **candidates, size_t count)
{
    struct group_layout trial = {.home = HOME_DEVICE, .kinds = EVERY_CORE_KIND};
    struct error cause;

    for (size_t i = 0; i < count; i++) {
        array_push(&trial.members, (struct member){.event = candidates[i]->event});
        trial.kinds &= candidates[i]->event.kinds;
        if (candidates[i]->event.home == HOME_CORE)
            trial.home = HOME_CORE;
    }
    if (trial.home != HOME_CORE)
        trial.kinds = 1;

    bool runs = trial.kinds ? trial_group_runs(&trial, TRIAL_WAIT_FOR_TURN, &cause)
                            : error_set(&cause, "its group has events for different kinds of "
                                                "core; give each kind a group of its own");
    struct group_layout *group = runs ? add_group(plan, trial.home, trial.kinds) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (group)
            add_member(plan, group, candidates[i]);
        else
            candidates[i]->shown->unavailable = text_copy(cause.text);
    }
    array_free(&trial.members);
}

/* A -g of software events alone needs nothing: those are always counted together. */
static void place_named_group(struct counter_plan *plan, struct candidate *candidates, size_t count,
                              size_t number)
{
    struct candidate *members[COUNTER_MOST_EVENTS];
    size_t member_count = 0;
    bool needs_hardware = false;

    for (size_t i = 0; i < count; i++) {
        if (candidates[i].group_number == number && is_waiting(&candidates[i])) {
            members[member_count++] = &candidates[i];
            needs_hardware |= candidates[i].event.home != HOME_KERNEL;
        }
    }
    if (needs_hardware)
        place_together(plan, members, member_count);
}

static bool has_room(struct group_layout *group, const struct event *event)
{
    struct error ignored;

    if (group->home != event->home || event->home == HOME_DEVICE)
        return false;
    if (event->home == HOME_KERNEL)
        return true;
    if (group->kinds != event->kinds)
        return false;
    array_push(&group->members, (struct member){.event = *event});
    bool runs = trial_group_runs(group, TRIAL_AT_ONCE, &ignored);
    group->members.count--;
    return runs;
}

static void place_anywhere(struct counter_plan *plan, struct candidate *candidate)
{
    array_each (group, &plan->setup->groups) {
        if (has_room(group, &candidate->event)) {
            add_member(plan, group, candidate);
            return;
        }
    }
    if (candidate->event.home == HOME_KERNEL)
        add_member(plan, add_group(plan, HOME_KERNEL, 1), candidate);
    else
        place_together(plan, &candidate, 1);
}

static void note_switch_column(struct counter_plan *plan, struct candidate *candidate)
{
    struct counter_event *shown = candidate->shown;

    if (shown->unavailable)
        return;
    bool is_migrations = event_is_software(&candidate->event, PERF_COUNT_SW_CPU_MIGRATIONS);
    if (!is_migrations && !candidate->from_records)
        return;
    if (candidate->from_records)
        shown->column = plan->column_count++;
    if (candidate->from_records && is_migrations) {
        shown->enabled_column = plan->column_count;
        plan->column_count += 2;
    }
    array_push(&plan->setup->switch_columns,
               (struct switch_column){is_migrations, candidate->from_records, shown->column,
                                      shown->enabled_column});
}

static void describe_groups(struct counter_plan *plan)
{
    array_each (group, &plan->setup->groups) {
        bool is_partial = group->home == HOME_CORE && group->kinds != pmu_core_kinds();
        array_each (member, &group->members) {
            const struct perf_event_attr *attr = event_attr(&member->event);
            say_verbose("event %s: type %u, config %#llx, group %td", member->shown->name,
                        attr->type, attr->config, group - plan->setup->groups.items + 1);
            if (is_partial)
                say_note("%s is not counted on each kind of core; time on the others makes it "
                         "an estimate",
                         member->shown->name);
        }
    }
}

void layout_events(struct counter_plan *plan, struct candidate *candidates, size_t count)
{
    plan->column_count = 1;
    array_each (shown, &plan->events)
        if (shown->exact)
            shown->column = plan->column_count++;
    for (size_t i = 0; i < count; i++)
        if (candidates[i].group_number && is_waiting(&candidates[i]))
            place_named_group(plan, candidates, count, candidates[i].group_number);
    for (size_t i = 0; i < count; i++) {
        if (is_waiting(&candidates[i]))
            place_anywhere(plan, &candidates[i]);
        note_switch_column(plan, &candidates[i]);
    }
    describe_groups(plan);
}
