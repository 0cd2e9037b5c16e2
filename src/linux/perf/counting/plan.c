/* From a request to a plan: gather the names, try each event, and say what cannot be had. */
#include "linux/perf/backend.h"
#include "linux/perf/trial.h"
#include "setup.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char hardware_defaults[] =
    "instructions,branch-instructions,branch-misses,cache-references,cache-misses";
static const char software_defaults[] = "task-clock,page-faults,context-switches";

static const char exact_defaults[] = "instructions,branch-instructions";
static const char not_under_exact[] = "under --exact it would be that of the translated code";

struct wish {
    char *name;
    size_t group_number;
    unsigned copy; /* from 1; one name in several groups is counted in each */
};

struct wishes {
    struct wish items[COUNTER_MOST_EVENTS];
    size_t count;
};

/* A name that is there already is shown once, and a -g takes it into its group. */
static bool add_wish(struct wishes *wishes, const char *name, size_t group_number,
                     struct error *err)
{
    unsigned copy = 1;

    for (struct wish *wish = wishes->items; wish < wishes->items + wishes->count; wish++) {
        if (strcmp(wish->name, name) != 0)
            continue;
        if (wish->group_number == 0 || wish->group_number == group_number) {
            wish->group_number = group_number;
            return true;
        }
        copy++;
    }
    if (wishes->count == COUNTER_MOST_EVENTS)
        return error_set(err, "too many events: at most %d can be counted in one run",
                         COUNTER_MOST_EVENTS);
    wishes->items[wishes->count++] = (struct wish){text_copy(name), group_number, copy};
    return true;
}

static bool add_wishes(struct wishes *wishes, const char *list, size_t group_number,
                       struct error *err)
{
    text_list names = {0};
    bool ok = true;

    counter_split_names(list, &names);
    array_each (name, &names)
        if (ok && strcmp(*name, "time-elapsed") != 0) /* which is always shown */
            ok = add_wish(wishes, *name, group_number, err);
    text_list_free(&names);
    return ok;
}

/* Switch records are the least that perf_event_open can be asked for. */
static bool try_switch_records(struct counter_setup *setup, struct error *refusal)
{
    int fd = trial_open_switch_records(refusal);

    if (fd >= 0)
        array_push(&setup->trial_fds, fd);
    return fd >= 0;
}

static bool gather_wishes(const struct counter_request *request, const char *events,
                          struct wishes *wishes, struct error *err)
{
    bool ok = add_wishes(wishes, events, 0, err);

    for (size_t i = 0; ok && i < request->group_count; i++)
        ok = add_wishes(wishes, request->groups[i], i + 1, err);
    return ok;
}

/* A stop is a trip through the kernel's scheduler, which makes no fault and no system call. */
static bool counts_stops(const struct event *event)
{
    const struct perf_event_attr *attr = event_attr(event);

    if (attr->type == PERF_TYPE_SOFTWARE)
        return event_is_clock(event) || event_is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES);
    return !attr->exclude_kernel && !event->is_system_call;
}

static void try_candidate(struct counter_setup *setup, struct candidate *candidate)
{
    struct counter_event *shown = candidate->shown;
    struct error cause;
    int fd = trial_open(&candidate->event, &cause);

    if (fd >= 0)
        array_push(&setup->trial_fds, fd);
    else if (setup->has_switch_records && trial_records_stand_in(&candidate->event, &cause))
        candidate->from_records = true;
    else
        shown->unavailable = text_copy(cause.text);
    shown->is_time = event_is_clock(&candidate->event);
    shown->is_switches = event_is_software(&candidate->event, PERF_COUNT_SW_CONTEXT_SWITCHES);
    shown->is_sampled =
        candidate->event.home == HOME_KERNEL && !shown->is_time && !shown->is_switches;
    shown->counts_stops = counts_stops(&candidate->event);
}

/* By its name, since without a PMU it may have no attributes. */
static enum exact_event exact_kind(const char *name)
{
    char *bare = text_copy(name);

    bare[strcspn(bare, "#")] = '\0';
    if (text_ends_with(bare, ":u"))
        bare[strlen(bare) - 2] = '\0';

    struct perf_event_attr attr = {0};
    bool is_hardware = generic_lookup(bare, &attr) && attr.type == PERF_TYPE_HARDWARE;

    free(bare);
    if (is_hardware && attr.config == PERF_COUNT_HW_INSTRUCTIONS)
        return EXACT_INSTRUCTIONS;
    return is_hardware && attr.config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS ? EXACT_BRANCHES
                                                                           : EXACT_NOT;
}

static bool needs_exact(const struct wishes *wishes, unsigned levels)
{
    for (size_t i = 0; i < wishes->count; i++) {
        struct event event;
        struct error cause;
        if (!exact_kind(wishes->items[i].name))
            continue;
        int fd = event_parse(wishes->items[i].name, levels, &event, &cause) == LOOKUP_FOUND
                     ? trial_open(&event, &cause)
                     : -1;
        if (fd >= 0) {
            close(fd);
            continue;
        }
        say_note("the hardware cannot count %s here, so it is counted in software, as with "
                 "--exact; times are then n/a",
                 wishes->items[i].name);
        return true;
    }
    return false;
}

static void fit_to_exact(struct candidate *candidate, const char *name, unsigned levels)
{
    struct counter_event *shown = candidate->shown;
    const char *cause = NULL;

    if (exact_kind(name)) {
        free(shown->unavailable);
        shown->unavailable = NULL;
        if (levels == LEVEL_USER || text_ends_with(name, ":u"))
            shown->exact = exact_kind(name);
        else
            cause = "--exact counts user mode alone";
    } else if (!shown->unavailable &&
               (candidate->event.home != HOME_KERNEL || event_is_clock(&candidate->event))) {
        cause = not_under_exact;
    }
    if (cause)
        shown->unavailable = text_copy(cause);
}

static unsigned requested_levels(const struct counter_request *request)
{
    return (request->exclude_user ? 0 : LEVEL_USER) | (request->kernel ? LEVEL_KERNEL : 0) |
           (request->hypervisor ? LEVEL_HYPERVISOR : 0);
}

static bool add_events(struct counter_plan *plan, const struct wishes *wishes, unsigned levels,
                       struct error *err)
{
    struct candidate *candidates = must_alloc(COUNTER_MOST_EVENTS, sizeof *candidates);
    bool ok = true;

    for (size_t i = 0; ok && i < wishes->count; i++) {
        const struct wish *wish = &wishes->items[i];
        struct counter_event shown = {0};
        enum lookup found = event_parse(wish->name, levels, &candidates[i].event, err);
        ok = found != LOOKUP_MALFORMED;
        shown.name =
            wish->copy > 1 ? text_format("%s#%u", wish->name, wish->copy) : text_copy(wish->name);
        shown.unavailable = found == LOOKUP_UNAVAILABLE ? text_copy(err->text) : NULL;
        array_push(&plan->events, shown);
    }
    for (size_t i = 0; ok && i < plan->events.count; i++) {
        candidates[i].shown = &plan->events.items[i];
        candidates[i].group_number = wishes->items[i].group_number;
        if (plan->is_exact)
            fit_to_exact(&candidates[i], plan->events.items[i].name, levels);
        if (!candidates[i].shown->unavailable && !candidates[i].shown->exact)
            try_candidate(plan->setup, &candidates[i]);
    }
    if (ok)
        layout_events(plan, candidates, plan->events.count);
    free(candidates);
    return ok;
}

/* Describes the events that share the cause of `first`. False if an earlier one has it too. */
static bool describe_loss(struct counter_plan *plan, const struct counter_event *first,
                          struct error *loss)
{
    enum { MOST_NAMED = 5 }; /* leaves room for the remedy */
    size_t count = 0;

    error_set(loss, "cannot count ");
    array_each (event, &plan->events) {
        if (!event->unavailable || strcmp(event->unavailable, first->unavailable) != 0)
            continue;
        if (event < first)
            return false;
        if (count++ < MOST_NAMED)
            error_append(loss, "%s%.100s", event == first ? "" : ", ", event->name);
    }
    if (count > MOST_NAMED)
        error_append(loss, " and %zu more", count - MOST_NAMED);
    error_append(loss, ": %s", first->unavailable);
    return true;
}

bool plan_report_losses(struct counter_plan *plan, struct error *err)
{
    bool is_fatal = plan->setup->needs_an_event, has_failed = false;
    struct error loss;

    array_each (event, &plan->events)
        is_fatal &= event->unavailable != NULL;
    array_each (event, &plan->events) {
        if (!event->unavailable || !describe_loss(plan, event, &loss))
            continue;
        if (is_fatal && !has_failed)
            *err = loss;
        else
            say_note("%s", loss.text);
        has_failed = is_fatal;
    }
    return !has_failed;
}

static const char *default_events(const struct counter_setup *setup)
{
    if (!setup->has_switch_records)
        return "";
    return perf_backend_has_pmu() ? hardware_defaults : software_defaults;
}

static bool fill_plan(struct counter_plan *plan, const struct counter_request *request,
                      struct error *err)
{
    struct counter_setup *setup = plan->setup;
    struct wishes wishes = {0};
    struct error refusal;
    bool has_asked = request->has_events || request->group_count > 0;

    setup->needs_an_event = has_asked && !request->may_lose_all;
    plan->is_exact = request->exact == EXACT_ALWAYS;
    /* Counting in software needs nothing of perf_event_open. */
    bool is_exact_alone = plan->is_exact && !has_asked;
    setup->has_switch_records = !is_exact_alone && try_switch_records(setup, &refusal);

    const char *events = request->has_events ? request->events
                         : plan->is_exact    ? exact_defaults
                                             : default_events(setup);
    unsigned levels = requested_levels(request);
    bool ok = gather_wishes(request, events, &wishes, err);
    if (ok && request->exact == EXACT_IF_NEEDED && has_asked && levels == LEVEL_USER)
        plan->is_exact = events != hardware_defaults && needs_exact(&wishes, levels);
    plan->time_unavailable = plan->is_exact ? not_under_exact : NULL;
    ok = ok && add_events(plan, &wishes, levels, err) && plan_report_losses(plan, err);
    for (size_t i = 0; i < wishes.count; i++)
        free(wishes.items[i].name);

    if (ok && events == software_defaults)
        say_note("this machine has no hardware counters (no PMU), so software events are counted; "
                 "--exact counts instructions without them");
    if (ok && !request->has_events && !plan->is_exact && !setup->has_switch_records)
        say_note("only calls and time are counted: %s", refusal.text);
    return ok;
}

struct counter_plan *counter_plan_new(const struct counter_request *request, struct error *err)
{
    struct counter_plan *plan = must_alloc(1, sizeof *plan);

    plan->setup = must_alloc(1, sizeof *plan->setup);
    if (fill_plan(plan, request, err))
        return plan;
    counter_plan_free(plan);
    return NULL;
}

void counter_plan_free(struct counter_plan *plan)
{
    if (!plan)
        return;
    array_each (event, &plan->events) {
        free(event->name);
        free(event->unavailable);
    }
    array_each (group, &plan->setup->groups)
        array_free(&group->members);
    array_each (fd, &plan->setup->trial_fds)
        close(*fd);
    array_free(&plan->events);
    array_free(&plan->setup->groups);
    array_free(&plan->setup->switch_columns);
    array_free(&plan->setup->trial_fds);
    free(plan->setup);
    free(plan);
}
