/* Sums over a profile. None walks a stack for each sample, so deep stacks cost no more. */
#include "model/profile.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Growing by steps would leave the smaller copies resident. */
static void make_room_for_stacks(const struct profile *profile, struct call_tree *tree)
{
    tree->nodes.capacity = tree->nodes.count + profile->stacks.count;
    tree->nodes.items =
        must_resize(tree->nodes.items, tree->nodes.capacity, sizeof(struct call_node));
}

void profile_add_to_tree(const struct profile *profile, uint32_t *stacks, struct call_tree *tree)
{
    make_room_for_stacks(profile, tree);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        uint32_t parent = profile->stacks.items[i].parent;

        if (stacks[i] != NO_INDEX)
            stacks[i] = call_tree_child(tree, parent == PROFILE_NONE ? NO_INDEX : stacks[parent],
                                        stacks[i]);
    }
    array_each (sample, &profile->samples)
        if (stacks[sample->stack] != NO_INDEX)
            tree->nodes.items[stacks[sample->stack]].self++;
}

/* Merging the stacks would change no sum, so each is a node of its own. */
struct function_cost *profile_function_costs(const struct profile *profile)
{
    struct call_tree tree = {0};

    make_room_for_stacks(profile, &tree);
    for (uint32_t stack = 0; stack < profile->stacks.count; stack++)
        call_tree_add(&tree, profile->stacks.items[stack].parent, profile_leaf(profile, stack));
    array_each (sample, &profile->samples)
        tree.nodes.items[sample->stack].self++;

    struct function_cost *costs = call_tree_costs(&tree, profile->functions.count);
    call_tree_free(&tree);
    return costs;
}

struct ranking {
    const struct profile_function *functions;
    const struct function_cost *costs;
};

static int compare_functions(const void *left, const void *right, void *context)
{
    const struct ranking *ranking = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(ranking->costs[b].self, ranking->costs[a].self);

    if (!order)
        order = COMPARE(ranking->costs[b].total, ranking->costs[a].total);
    if (!order)
        order = strcmp(ranking->functions[a].name, ranking->functions[b].name);
    return order ? order : COMPARE(a, b);
}

void profile_rank_functions(const struct profile *profile, const struct function_cost *costs,
                            function_list *out)
{
    struct ranking ranking = {profile->functions.items, costs};

    for (uint32_t function = 0; function < profile->functions.count; function++)
        if (costs[function].total > 0)
            array_push(out, function);
    if (out->count > 1)
        qsort_r(out->items, out->count, sizeof *out->items, compare_functions, &ranking);
}

struct state_times *profile_thread_times(const struct profile *profile)
{
    struct state_times *times = must_alloc(profile->threads.count, sizeof *times);

    array_each (span, &profile->states)
        times[span->thread].ns[span->kind] += span->amount;
    return times;
}

bool profile_tells_state(const struct profile *profile, enum thread_state state)
{
    return !profile->why_missing[PART_WAIT_KINDS] ||
           (state != STATE_ASLEEP && state != STATE_BLOCKED);
}

void profile_sum_faults(const struct profile *profile, struct sums *by_function)
{
    array_each (span, &profile->faults)
        sums_add(by_function,
                 span->stack == PROFILE_NONE ? PROFILE_NONE : profile_leaf(profile, span->stack),
                 span->amount);
}

static size_t slice_at(const struct profile_timeline *timeline, uint64_t time_ns)
{
    return MIN(time_ns / timeline->slice_ns, timeline->count - 1);
}

static void spread(struct profile_timeline *timeline, const struct profile_span *span)
{
    size_t first = slice_at(timeline, span->began_ns), last = slice_at(timeline, span->ended_ns);

    if (first == last) {
        timeline->slices[first].ns[span->kind] += (double)span->amount;
        return;
    }
    double density = (double)span->amount / (double)(span->ended_ns - span->began_ns);
    for (size_t i = first; i <= last; i++) {
        uint64_t from = MAX(span->began_ns, i * timeline->slice_ns);
        uint64_t to = MIN(span->ended_ns, (i + 1) * timeline->slice_ns);
        timeline->slices[i].ns[span->kind] += density * (double)(to - from);
    }
}

static uint64_t divide_up(uint64_t dividend, uint64_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

uint64_t profile_slice_ns(const struct profile *profile)
{
    return divide_up(MAX(profile->duration_ns, 1), PROFILE_SLICES);
}

void profile_slice_up(const struct profile *profile, struct profile_timeline *timeline)
{
    uint64_t duration_ns = MAX(profile->duration_ns, 1);
    uint64_t slice_ns = profile_slice_ns(profile);

    *timeline = (struct profile_timeline){slice_ns, .count = divide_up(duration_ns, slice_ns)};
    for (size_t i = 0; i < timeline->count; i++)
        timeline->slices[i].length_ns = MIN(slice_ns, duration_ns - i * slice_ns);
    array_each (sample, &profile->samples)
        timeline->slices[slice_at(timeline, sample->time_ns)].samples++;
    array_each (span, &profile->states)
        spread(timeline, span);
}
