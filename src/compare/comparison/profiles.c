/* Two profiles: the whole program's metrics are compared as measurements, and its functions by the
 * time that their samples stand for. */
#include "model/profile.h"
#include "private.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Metrics ---- */

/* Samples of another event, or of only some regions, are another kind of number. */
static void note_engine(struct measurements *set, const struct profile *profile)
{
    char *regions = text_for_shell(profile->regions.items, profile->regions.count);
    char *engine = text_format("sampling on %s%s%s", profile->event,
                               profile->regions.count ? " inside " : "", regions);

    measurements_set_fact(set, FACT_ENGINE, engine);
    free(engine);
    free(regions);
}

static void measure_profile(struct measurements *set, const struct profile *profile,
                            const char *name)
{
    metric_values values = {0};

    set->name = text_copy(name);
    metric_compute_all(&profile->counts, &values);
    array_each (value, &values)
        measurements_add_metric(set, value);
    array_free(&values);
    note_engine(set, profile);
    measurements_set_fact(set, FACT_CPU_MODEL, profile->machine.cpu_model);
    measurements_set_flag(set, FACT_ATTACHED, profile->attached_pid != 0);
    measurements_note_command(set, &profile->command);
    if (profile->exit_status >= 0)
        measurements_set_number(set, FACT_EXIT_STATUS, (uint64_t)profile->exit_status);
    array_each (object, &profile->objects)
        measurements_note_object(set, object->path, object->build_id);
}

/* ---- Functions ---- */

/* `indexes` has each function's, by the hash of its name, or the first free key after that. */
static uint32_t function_named(struct comparison *comparison, struct map *indexes, const char *name)
{
    for (uint64_t key = text_hash(name);; key++) {
        uint32_t index = map_index_for(indexes, key, comparison->functions.count);

        if (index == comparison->functions.count)
            array_push(&comparison->functions, (struct function_change){.name = name});
        if (strcmp(comparison->functions.items[index].name, name) == 0)
            return index;
    }
}

/* Functions of one name are made one before they are summed, since one may call another. */
static void add_functions(struct comparison *comparison, struct map *indexes,
                          const struct profile *profile, enum side side)
{
    struct profile merged = *profile;
    double sample_ns = (double)profile->sample_ns;

    merged.frames.items =
        must_copy(profile->frames.items, profile->frames.count, sizeof *merged.frames.items);
    array_each (frame, &merged.frames)
        frame->function =
            function_named(comparison, indexes, profile->functions.items[frame->function].name);
    merged.functions.count = comparison->functions.count;

    struct function_cost *costs = profile_function_costs(&merged);
    for (size_t i = 0; i < comparison->functions.count; i++) {
        struct function_change *function = &comparison->functions.items[i];

        function->self_ns[side] = (double)costs[i].self * sample_ns;
        function->total_ns[side] = (double)costs[i].total * sample_ns;
        function->self_percent[side] =
            costs[i].self ? 100 * (double)costs[i].self / (double)profile->samples.count : 0;
        function->self_variance +=
            function->self_ns[side] * sample_ns; /* samples are a Poisson count */
        function->total_variance += function->total_ns[side] * sample_ns;
    }
    free(costs);
    free(merged.frames.items);
}

static bool is_asked_for(const struct compare_options *options, const char *name)
{
    for (size_t i = 0; i < options->region_count; i++)
        if (strcmp(options->regions[i], name) == 0 || fnmatch(options->regions[i], name, 0) == 0)
            return true;
    return !options->region_count;
}

static int compare_moves(const void *a, const void *b)
{
    const struct function_change *left = a, *right = b;
    int order = COMPARE(fabs(right->self_ns[NEW] - right->self_ns[BASE]),
                        fabs(left->self_ns[NEW] - left->self_ns[BASE]));

    if (!order)
        order = COMPARE(fabs(right->total_ns[NEW] - right->total_ns[BASE]),
                        fabs(left->total_ns[NEW] - left->total_ns[BASE]));
    return order ? order : strcmp(left->name, right->name);
}

static void pick_functions(struct comparison *comparison, const struct compare_options *options)
{
    size_t kept = 0;

    array_each (function, &comparison->functions)
        if ((function->total_ns[BASE] > 0 || function->total_ns[NEW] > 0) &&
            is_asked_for(options, function->name))
            comparison->functions.items[kept++] = *function;
    comparison->functions.count = kept;
    array_sort(&comparison->functions, compare_moves);
}

/* Every function's self and total share the chance of a false alarm. */
static enum verdict judge_move(const struct comparison *comparison, const double ns[SIDES],
                               double variance)
{
    double moved = ns[NEW] - ns[BASE], tests = 2 * (double)comparison->functions.count;

    if (comparison->verdict == VERDICT_NOT_COMPARABLE)
        return VERDICT_NOT_COMPARABLE;
    if (moved == 0 || erfc(fabs(moved) / sqrt(2 * variance)) >= 2 * TAIL / tests)
        return VERDICT_UNCLEAR;
    return moved > 0 ? VERDICT_HIGHER : VERDICT_LOWER;
}

static void add_notes(struct comparison *comparison, const struct profile *const profiles[SIDES])
{
    for (enum side side = BASE; side < SIDES; side++) {
        const struct profile *profile = profiles[side], *other = profiles[other_side(side)];
        const char *name = comparison->sets[side]->name;

        if (profile->lost_samples)
            array_push(&comparison->notes,
                       text_format("%s lost %llu samples, so its functions read low.", name,
                                   (unsigned long long)profile->lost_samples));
        if (profile->why_missing[PART_KERNEL] && !other->why_missing[PART_KERNEL])
            array_push(&comparison->notes,
                       text_format("Only %s has no samples in the kernel.", name));
        if (profile->why_missing[PART_STACKS])
            array_push(&comparison->notes,
                       text_format("%s has no callers, so its totals leave out callees.", name));
    }
    array_push(
        &comparison->notes,
        text_copy(
            "A function's verdict allows for the error of sampling, not for noise between runs."));
}

/* ---- Both ---- */

static bool compare_functions(struct comparison *comparison,
                              const struct profile *const profiles[SIDES],
                              const struct compare_options *options, struct error *err)
{
    struct map indexes = {0};

    comparison->is_of_profiles = true;
    add_functions(comparison, &indexes, profiles[BASE], BASE);
    add_functions(comparison, &indexes, profiles[NEW], NEW);
    map_free(&indexes);
    pick_functions(comparison, options);
    array_each (function, &comparison->functions) {
        function->self_verdict = judge_move(comparison, function->self_ns, function->self_variance);
        function->total_verdict =
            judge_move(comparison, function->total_ns, function->total_variance);
    }
    add_notes(comparison, profiles);
    return comparison->functions.count || !options->region_count ||
           error_set(err, "neither profile has a sample in '%.200s'", options->regions[0]);
}

struct comparison *compare_profiles(const struct profile *base, const char *base_name,
                                    const struct profile *changed, const char *changed_name,
                                    const struct compare_options *options, struct error *err)
{
    const struct profile *const profiles[SIDES] = {base, changed};
    struct compare_options of_program = *options;

    if (options->has_limit && options->region_count) {
        error_set(err,
                  "a function's samples cannot be gated; measure it with fnstat --exact --json "
                  "-r NAME, or fnstat cycle -r NAME");
        return NULL;
    }

    struct measurements *sets = must_alloc(SIDES, sizeof *sets);
    measure_profile(&sets[BASE], base, base_name);
    measure_profile(&sets[NEW], changed, changed_name);
    of_program.region_count = 0;

    struct comparison *comparison = compare(&sets[BASE], &sets[NEW], &of_program, err);
    if (!comparison) {
        measurements_free(&sets[BASE]);
        measurements_free(&sets[NEW]);
        free(sets);
        return NULL;
    }
    comparison->own_sets = sets;
    if (compare_functions(comparison, profiles, options, err))
        return comparison;
    comparison_free(comparison);
    return NULL;
}
