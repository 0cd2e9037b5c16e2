/* From a request to a plan: gather the names, try each event, and say what cannot be had. */
#include "linux/perf/backend.h"
#include "linux/perf/switch_log.h"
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

typedef ARRAY(struct candidate) candidate_list;

/* A name that is there already is shown once, and a -g takes it into its group. Case
 * matters in modifiers but not in saved files, so a name in another case is numbered as a copy. */
static bool add_name(candidate_list *candidates, const char *name, size_t group_number,
                     struct error *err)
{
    unsigned copy = 1;

    array_each (candidate, candidates) {
        if (strcasecmp(candidate->name, name) != 0)
            continue;
        if (strcmp(candidate->name, name) == 0 &&
            (candidate->group_number == 0 || candidate->group_number == group_number)) {
            candidate->group_number = group_number;
            return true;
        }
        copy++;
    }
    if (candidates->count == COUNTER_MOST_EVENTS)
        return error_set(err, "too many events: at most %d can be counted in one run",
                         COUNTER_MOST_EVENTS);
    array_push(candidates, {.name = text_copy(name), .copy = copy, .group_number = group_number});
    return true;
}

static bool add_names(candidate_list *candidates, const char *list, size_t group_number,
                      struct error *err)
{
    text_list names = {0};
    bool ok = true;

    counter_split_names(list, &names);
    array_each (name, &names)
        if (ok && strcmp(*name, "time-elapsed") != 0) /* which is always shown */
            ok = add_name(candidates, *name, group_number, err);
    text_list_free(&names);
    return ok;
}

/* A stop passes through the kernel's scheduler, which makes no fault and no system call. */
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
    char *bare =
        text_copy_part(name, strlen(name) - (text_ends_with(name, ":u") ? strlen(":u") : 0));
    struct perf_event_attr attr = {0};
    bool is_hardware = generic_lookup(bare, &attr) && attr.type == PERF_TYPE_HARDWARE;

    free(bare);
    if (is_hardware && attr.config == PERF_COUNT_HW_INSTRUCTIONS)
        return EXACT_INSTRUCTIONS;
    return is_hardware && attr.config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS ? EXACT_BRANCHES
                                                                           : EXACT_NOT;
}

static bool needs_exact(const candidate_list *candidates)
{
    array_each (candidate, candidates) {
        struct error cause;
        if (!exact_kind(candidate->name) || trial_can_count(candidate->name, &cause))
            continue;
        say_note("the hardware cannot count %s here, so it is counted in software, as with "
                 "--exact; times are then n/a",
                 candidate->name);
        return true;
    }
    return false;
}

static void fit_to_exact(struct candidate *candidate, unsigned levels)
{
    struct counter_event *shown = candidate->shown;
    const char *cause = NULL;

    if (exact_kind(candidate->name)) {
        free(shown->unavailable);
        shown->unavailable = NULL;
        if (levels == LEVEL_USER || text_ends_with(shown->name, ":u"))
            shown->exact = exact_kind(candidate->name);
        else
            cause = "--exact counts user mode alone";
    } else if (!shown->unavailable &&
               (candidate->event.home != HOME_KERNEL || event_is_clock(&candidate->event))) {
        cause = not_under_exact;
    }
    if (cause)
        shown->unavailable = text_copy(cause);
}

static bool add_events(struct counter_plan *plan, candidate_list *candidates, unsigned levels,
                       struct error *err)
{
    array_each (candidate, candidates) {
        enum lookup found = event_parse(candidate->name, levels, &candidate->event, err);
        if (found == LOOKUP_MALFORMED)
            return false;
        array_push(&plan->events,
                   {.name = candidate->copy > 1
                                ? text_format("%s#%u", candidate->name, candidate->copy)
                                : text_copy(candidate->name),
                    .unavailable = found == LOOKUP_UNAVAILABLE ? text_copy(err->text) : NULL});
    }
    array_each (candidate, candidates) {
        candidate->shown = &plan->events.items[candidate - candidates->items];
        if (plan->is_exact)
            fit_to_exact(candidate, levels);
        if (!candidate->shown->unavailable && !candidate->shown->exact)
            try_candidate(plan->setup, candidate);
    }
    layout_events(plan, candidates->items, candidates->count);
    return true;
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
    candidate_list candidates = {0};
    struct error refusal;
    bool has_asked = request->has_events || request->group_count > 0;

    setup->needs_an_event = has_asked && !request->may_lose_all;
    plan->is_exact = request->exact == EXACT_ALWAYS;
    /* Counting in software needs nothing of perf_event_open. */
    bool is_exact_alone = plan->is_exact && !has_asked;
    /* Switch records are the least that perf_event_open can be asked for. */
    int fd = is_exact_alone ? -1 : trial_open_attr(&switch_log_attr, &refusal);
    setup->has_switch_records = fd >= 0;
    if (fd >= 0)
        array_push(&setup->trial_fds, fd);

    const char *events = request->has_events ? request->events
                         : plan->is_exact    ? exact_defaults
                                             : default_events(setup);
    unsigned levels = (request->exclude_user ? 0 : LEVEL_USER) |
                      (request->kernel ? LEVEL_KERNEL : 0) |
                      (request->hypervisor ? LEVEL_HYPERVISOR : 0);
    bool ok = add_names(&candidates, events, 0, err);
    for (size_t i = 0; ok && i < request->group_count; i++)
        ok = add_names(&candidates, request->groups[i], i + 1, err);
    if (ok && request->exact == EXACT_IF_NEEDED && has_asked && levels == LEVEL_USER)
        plan->is_exact = events != hardware_defaults && needs_exact(&candidates);
    plan->time_unavailable = plan->is_exact ? not_under_exact : NULL;
    ok = ok && add_events(plan, &candidates, levels, err) && plan_report_losses(plan, err);
    array_each (candidate, &candidates)
        free(candidate->name);
    array_free(&candidates);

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

bool counter_plan_has_hardware(const struct counter_plan *plan)
{
    array_each (group, &plan->setup->groups)
        if (group->home == HOME_CORE)
            return true;
    return false;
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
