/* Sums over a profile. None walks a stack for each sample, so deep stacks cost no more. */
#include "tree.h"

#include <stdlib.h>

struct tree_node *tree_of_samples(const struct profile *profile)
{
    uint32_t top = (uint32_t)profile->stacks.count;
    struct tree_node *nodes = must_resize(NULL, (size_t)top + 1, sizeof *nodes);

    for (size_t stack = 0; stack <= top; stack++)
        nodes[stack] = (struct tree_node){PROFILE_NONE, PROFILE_NONE, 0, 0};
    array_each (sample, &profile->samples)
        nodes[sample->stack].self++;
    for (uint32_t stack = top; stack-- > 0;) {
        struct tree_node *node = &nodes[stack];
        uint32_t above = profile->stacks.items[stack].parent;
        struct tree_node *parent = &nodes[above == PROFILE_NONE ? top : above];

        node->total += node->self;
        if (node->total == 0)
            continue;
        parent->total += node->total;
        node->next_sibling = parent->first_child;
        parent->first_child = stack;
    }
    return nodes;
}

struct function_cost *profile_function_costs(const struct profile *profile)
{
    struct function_cost *costs = must_alloc(profile->functions.count, sizeof *costs);
    uint32_t *open_calls = must_alloc(profile->functions.count, sizeof *open_calls);
    struct tree_node *nodes = tree_of_samples(profile);

    for (uint32_t stack = nodes[profile->stacks.count].first_child; stack != PROFILE_NONE;) {
        uint32_t function = profile_leaf(profile, stack);
        uint32_t next = nodes[stack].first_child;

        costs[function].self += nodes[stack].self;
        if (open_calls[function]++ == 0)
            costs[function].total += nodes[stack].total;
        for (; next == PROFILE_NONE && stack != PROFILE_NONE;
             stack = profile->stacks.items[stack].parent) {
            open_calls[profile_leaf(profile, stack)]--;
            next = nodes[stack].next_sibling;
        }
        stack = next;
    }
    free(nodes);
    free(open_calls);
    return costs;
}

struct state_times *profile_thread_times(const struct profile *profile)
{
    struct state_times *times = must_alloc(profile->threads.count, sizeof *times);

    array_each (span, &profile->states)
        times[span->thread].ns[span->kind] += span->amount;
    return times;
}
