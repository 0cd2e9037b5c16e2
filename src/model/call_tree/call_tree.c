#include "model/call_tree.h"

#include <stdlib.h>

static uint32_t last_child_of(const struct call_tree *tree, uint32_t parent)
{
    if (parent != NO_INDEX)
        return tree->nodes.items[parent].last_child;
    return tree->nodes.count ? tree->last_root : NO_INDEX;
}

uint32_t call_tree_add(struct call_tree *tree, uint32_t parent, uint32_t label)
{
    uint32_t depth = parent == NO_INDEX ? 0 : tree->nodes.items[parent].depth + 1;
    uint32_t node = (uint32_t)tree->nodes.count;

    array_push(&tree->nodes, {parent, depth, label, NO_INDEX, last_child_of(tree, parent), 0});
    *(parent == NO_INDEX ? &tree->last_root : &tree->nodes.items[parent].last_child) = node;
    return node;
}

/* Most nodes are only children, which never reach the map. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t label)
{
    uint32_t last = last_child_of(tree, parent);

    if (last != NO_INDEX) {
        struct map *earlier = &tree->by_parent_and_label;
        uint32_t last_label = tree->nodes.items[last].label;
        uint32_t node =
            label == last_label ? last : map_get_index(earlier, key_pair(parent, label));

        if (node != NO_INDEX)
            return node;
        map_put_index(earlier, key_pair(parent, last_label), last);
    }
    return call_tree_add(tree, parent, label);
}

void call_tree_free(struct call_tree *tree)
{
    array_free(&tree->nodes);
    map_free(&tree->by_parent_and_label);
}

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

    for (size_t placed = 0; placed < count; placed++) {
        uint32_t child = last_child_of(tree, placed ? order[placed - 1] : NO_INDEX);
        size_t below = top;

        for (; child != NO_INDEX; child = tree->nodes.items[child].previous_sibling)
            order[--top] = child;
        if (compare && below - top > 1)
            qsort_r(order + top, below - top, sizeof *order, compare_siblings,
                    &(struct ordering){compare, context});
        order[placed] = order[top++];
    }
    return order;
}

/* A total is the weight that the walk passes between entering an outermost call and leaving it. */
struct function_cost *call_tree_costs(const struct call_tree *tree, size_t label_count)
{
    struct function_cost *costs = must_alloc(label_count, sizeof *costs);
    uint32_t *open_calls = must_alloc(label_count, sizeof *open_calls);
    const struct call_node *nodes = tree->nodes.items;
    uint64_t passed = 0;

    for (uint32_t at = last_child_of(tree, NO_INDEX), next; at != NO_INDEX; at = next) {
        if (open_calls[nodes[at].label]++ == 0)
            costs[nodes[at].label].total -= passed;
        costs[nodes[at].label].self += nodes[at].self;
        passed += nodes[at].self;
        for (next = nodes[at].last_child; next == NO_INDEX && at != NO_INDEX;
             at = nodes[at].parent) {
            if (--open_calls[nodes[at].label] == 0)
                costs[nodes[at].label].total += passed;
            next = nodes[at].previous_sibling;
        }
    }
    free(open_calls);
    return costs;
}
