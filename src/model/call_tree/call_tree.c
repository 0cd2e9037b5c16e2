#include "model/call_tree.h"

#include <stdlib.h>

uint32_t call_tree_add(struct call_tree *tree, uint32_t parent, uint32_t label)
{
    uint32_t depth = parent == NO_INDEX ? 0 : tree->nodes.items[parent].depth + 1;

    array_push(&tree->nodes, {parent, depth, .label = label});
    return (uint32_t)tree->nodes.count - 1;
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t label)
{
    uint32_t node =
        map_index_for(&tree->by_parent_and_label, key_pair(parent, label), tree->nodes.count);

    return node < tree->nodes.count ? node : call_tree_add(tree, parent, label);
}

void call_tree_sum(struct call_tree *tree)
{
    struct call_node *nodes = tree->nodes.items;

    array_each (node, &tree->nodes)
        node->total = node->self;
    for (size_t node = tree->nodes.count; node-- > 0;)
        if (nodes[node].parent != NO_INDEX)
            nodes[nodes[node].parent].total += nodes[node].total;
}

void call_tree_free(struct call_tree *tree)
{
    array_free(&tree->nodes);
    map_free(&tree->by_parent_and_label);
}

/* Each is one more than an index, or 0 for none; so the roots are the children of 0. */
struct links {
    uint32_t first_child, next_sibling;
};

struct ordering {
    sibling_order *compare;
    const void *context;
};

static int compare_siblings(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = ordering->compare(a, b, ordering->context);

    return order ? order : COMPARE(a, b);
}

/* The array is filled from its start, and its end is a stack of the nodes that are yet to come. */
uint32_t *call_tree_order(const struct call_tree *tree, sibling_order *compare, const void *context)
{
    size_t count = tree->nodes.count, top = count;
    uint32_t *order = must_alloc(count, sizeof *order);
    struct links *links = must_alloc(count + 1, sizeof *links);

    for (uint32_t node = 0; node < count; node++) {
        struct links *parent = &links[(uint32_t)(tree->nodes.items[node].parent + 1)];
        links[node + 1].next_sibling = parent->first_child;
        parent->first_child = node + 1;
    }
    for (size_t placed = 0; placed < count; placed++) {
        uint32_t child = links[placed ? order[placed - 1] + 1 : 0].first_child;
        size_t below = top;

        for (; child; child = links[child].next_sibling)
            order[--top] = child - 1;
        if (compare && below - top > 1)
            qsort_r(order + top, below - top, sizeof *order, compare_siblings,
                    &(struct ordering){compare, context});
        order[placed] = order[top++];
    }
    free(links);
    return order;
}

struct function_cost *call_tree_costs(const struct call_tree *tree, size_t label_count)
{
    struct function_cost *costs = must_alloc(label_count, sizeof *costs);
    uint32_t *open_calls = must_alloc(label_count, sizeof *open_calls);
    uint32_t *order = call_tree_order(tree, NULL, NULL), innermost = NO_INDEX;
    const struct call_node *nodes = tree->nodes.items;

    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct call_node *node = &nodes[order[i]];

        for (; innermost != node->parent; innermost = nodes[innermost].parent)
            open_calls[nodes[innermost].label]--;
        costs[node->label].self += node->self;
        if (open_calls[node->label]++ == 0)
            costs[node->label].total += node->total;
        innermost = order[i];
    }
    free(order);
    free(open_calls);
    return costs;
}
