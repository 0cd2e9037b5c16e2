/* Recipes for the metrics' inputs. Each is one group, so that the two sides of a ratio are counted
 * over the same moments. They are tried in order, and one is skipped if an earlier one already
 * gives any of its inputs. */
#include "recipes.h"

#include "asm/perf_events.h"
#include "linux/perf/backend.h"
#include "linux/perf/sampling.h"
#include "linux/perf/trial.h"

#include <errno.h>
#include <stdlib.h>

#define IN(name) INPUT_BIT(INPUT_##name)

enum { MOST_INGREDIENTS = 5 };

struct ingredient {
    const char *name;
    input_set adds_to, takes_from;
    unsigned scale; /* 0 means 1 */
};

struct recipe {
    struct ingredient events[MOST_INGREDIENTS];
    unsigned generations; /* 0 for any processor */
    bool is_from_sysfs;   /* its names are aliases of the core's PMU */
};

/* clang-format off */
#define EVENT(event, inputs) {.name = (event), .adds_to = (inputs)}

static const struct recipe recipes[] = {
    {.events = {EVENT("task-clock", IN(CPU_TIME))}},
    {.events = {EVENT("page-faults", IN(PAGE_FAULTS))}},

    {.events = {EVENT("cycles", IN(CYCLES)), EVENT("instructions", IN(INSTRUCTIONS)),
                EVENT("branches", IN(BRANCHES)), EVENT("branch-misses", IN(BRANCH_MISSES))}},
    {.events = {EVENT("cycles", IN(CYCLES)), EVENT("instructions", IN(INSTRUCTIONS))}},
    {.events = {EVENT("branches", IN(BRANCHES)), EVENT("branch-misses", IN(BRANCH_MISSES))}},

    {.events = {EVENT("major-faults", IN(MAJOR_FAULTS))}},
    {.events = {EVENT("context-switches", IN(CONTEXT_SWITCHES))}},
    {.events = {EVENT("cpu-migrations", IN(MIGRATIONS))}},

    /* Not dTLB-loads: on AMD that is only the loads that missed the first level of the TLB. */
    {.events = {EVENT("L1-dcache-loads", IN(LOADS)), EVENT("L1-dcache-load-misses", IN(L1D_MISSES)),
                EVENT("dTLB-load-misses", IN(DTLB_MISSES))}},
    {.events = {EVENT("L1-dcache-loads", IN(LOADS)), EVENT("L1-dcache-load-misses", IN(L1D_MISSES))}},
    {.events = {EVENT("L1-dcache-loads", IN(LOADS)), EVENT("dTLB-load-misses", IN(DTLB_MISSES))}},

    ARCH_CACHE_RECIPES
    {.events = {EVENT("LLC-loads", IN(LLC_ACCESSES)), EVENT("LLC-load-misses", IN(LLC_MISSES))}},

    ARCH_STALL_RECIPES
    {.events = {EVENT("cycles", IN(SLOTS)), EVENT("stalled-cycles-frontend", IN(FRONTEND_STALLS)),
                EVENT("stalled-cycles-backend", IN(BACKEND_STALLS))}},
    {.events = {EVENT("cycles", IN(SLOTS)), EVENT("stalled-cycles-frontend", IN(FRONTEND_STALLS))}},

    ARCH_OTHER_RECIPES
};
/* clang-format on */

static input_set inputs_of(const struct recipe *recipe)
{
    input_set inputs = 0;

    for (size_t i = 0; i < MOST_INGREDIENTS; i++)
        inputs |= recipe->events[i].adds_to;
    return inputs;
}

static void blame(struct input_plan *plan, input_set inputs, const char *cause)
{
    for (unsigned input = 0; input < METRIC_INPUTS; input++)
        if (inputs & INPUT_BIT(input))
            metric_counts_lose(&plan->absent, input, cause);
}

static bool find_event(const struct recipe *recipe, const char *name, unsigned kind,
                       struct event *event)
{
    struct error unknown;

    if (!recipe->is_from_sysfs)
        return event_parse(name, LEVEL_USER, event, &unknown) == LOOKUP_FOUND;
    *event = (struct event){.home = HOME_CORE, .kinds = 1U << kind};
    if (!pmu_core_event(kind, name, &event->attr[kind]))
        return false;
    event_set_levels(event, LEVEL_USER);
    return !(event->attr[kind].config & ARCH_WHOLE_CORE_BITS);
}

/* An event that the processor simply lacks keeps the cause that was there. */
static bool works(const struct group_layout *layout, input_set inputs, struct input_plan *plan)
{
    struct error cause;
    struct group *group = group_open(layout, 0, SCOPE_THREAD, &cause);

    if (!group) {
        if (layout->home != HOME_CORE ||
            (cause.number != ENOENT && cause.number != EINVAL && cause.number != EOPNOTSUPP))
            blame(plan, inputs, cause.text);
        return false;
    }
    group_close(group);
    if (layout->home != HOME_CORE || trial_group_runs(layout, TRIAL_WAIT_FOR_TURN, &cause))
        return true;
    blame(plan, inputs, INPUT_NEVER_SCHEDULED);
    return false;
}

static void adopt(const struct recipe *recipe, const struct group_layout *layout, unsigned kind,
                  struct input_plan *plan)
{
    for (size_t i = 0; i < layout->members.count; i++) {
        const struct ingredient *ingredient = &recipe->events[i];
        unsigned scale = ingredient->scale ? ingredient->scale : 1;
        array_push(
            &plan->events,
            (struct input_event){
                .attr = layout->members.items[i].event.attr[kind],
                .kinds = layout->home == HOME_CORE ? 1U << kind : EVERY_CORE_KIND,
                .is_leader = i == 0,
                .scale = recipe->is_from_sysfs ? pmu_core_scale(kind, ingredient->name) : scale,
                .adds_to = ingredient->adds_to,
                .takes_from = ingredient->takes_from,
                .times = i == 0 ? inputs_of(recipe) : 0,
            });
    }
}

static bool try_recipe(const struct recipe *recipe, unsigned kind, struct input_plan *plan)
{
    struct member members[MOST_INGREDIENTS] = {0};
    struct group_layout layout = {.members.items = members, .kinds = 1U << kind};

    for (size_t i = 0; i < MOST_INGREDIENTS && recipe->events[i].name; i++) {
        if (!find_event(recipe, recipe->events[i].name, kind, &members[i].event))
            return false;
        layout.members.count++;
        layout.home = members[i].event.home;
    }
    if (!works(&layout, inputs_of(recipe), plan))
        return false;
    adopt(recipe, &layout, kind, plan);
    return true;
}

/* Gives each of the processor's inputs the cause that holds unless a trial finds another, and
 * returns whether they are worth trying. */
static bool prepare_hardware(struct input_plan *plan, bool is_wanted, input_set hardware)
{
    struct perf_event_attr cycles = {USER_MODE_EVENT(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES)};
    struct error cause;

    if (!is_wanted || !counter_try(&cycles, &cause)) {
        blame(plan, hardware, is_wanted ? cause.text : "hardware counters were not asked for");
        return false;
    }
    blame(plan, hardware,
          pmu_core_kinds() == 1
              ? "this processor has no event for it that fnstat knows and that follows one thread"
              : "not every kind of core in this processor has an event for it that fnstat knows");
    return true;
}

void input_plan_init(struct input_plan *plan, bool with_hardware)
{
    const input_set hardware = ~(INPUT_BIT(FIRST_HARDWARE_INPUT) - 1);
    struct processor processor = perf_backend.processor();
    unsigned generation = arch_generation(processor), kinds = pmu_core_kinds();
    input_set given[CORE_KINDS] = {0};

    *plan = (struct input_plan){0};
    metric_counts_init(&plan->absent);
    plan->absent.vendor = processor.vendor;
    unsigned hardware_kinds = prepare_hardware(plan, with_hardware, hardware) ? kinds : 0;

    for (const struct recipe *recipe = recipes; recipe < recipes + COUNT_OF(recipes); recipe++) {
        input_set inputs = inputs_of(recipe);
        unsigned wanted_kinds = inputs & hardware ? hardware_kinds : 1;
        if (recipe->generations && !(recipe->generations & generation))
            continue;
        for (unsigned kind = 0; kind < CORE_KINDS; kind++)
            if (wanted_kinds & 1U << kind && !(given[kind] & inputs) &&
                try_recipe(recipe, kind, plan))
                given[kind] |= inputs;
    }
    /* A count that leaves out one kind of core would pass for the whole. */
    plan->counted = given[0];
    for (unsigned kind = 1; kind < CORE_KINDS; kind++)
        if (kinds & 1U << kind)
            plan->counted &= given[kind] | ~hardware;
}

void input_plan_free(struct input_plan *plan)
{
    array_free(&plan->events);
    metric_counts_free(&plan->absent);
}
