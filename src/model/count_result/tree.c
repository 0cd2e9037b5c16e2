/* Ordering the call tree. It may be as deep as the program's stack, so nothing here recurses. */
#include "model/count_result.h"

#include <stdlib.h>

/* Indexes, or NO_NODE. */
struct links {
    size_t parent, first_child, next_sibling;
};

#define NO_NODE SIZE_MAX

struct ordering {
    const struct result_node *nodes;
    const struct links *links;
    int (*compare)(const struct result_node *a, const struct result_node *b, const void *context);
    const void *context;
};

static struct links *find_parents(const struct result *result)
{
    const struct result_node *nodes = result->tree.items;
    struct links *links = must_alloc(result->tree.count, sizeof *links);

    for (size_t node = 0; node < result->tree.count; node++) {
        size_t parent = node ? node - 1 : NO_NODE;
        while (parent != NO_NODE && nodes[parent].depth >= nodes[node].depth)
            parent = links[parent].parent;
        links[node] = (struct links){parent, NO_NODE, NO_NODE};
    }
    return links;
}

/* Brings siblings together, in their order. */
static int compare_indexes(const void *a, const void *b, void *context)
{
    const struct ordering *ordering = context;
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    int order = COMPARE(ordering->links[left].parent, ordering->links[right].parent);

    if (!order)
        order =
            ordering->compare(&ordering->nodes[left], &ordering->nodes[right], ordering->context);
    return order ? order : COMPARE(left, right);
}

static size_t node_after(const struct links *links, size_t node)
{
    if (links[node].first_child != NO_NODE)
        return links[node].first_child;
    while (links[node].next_sibling == NO_NODE && links[node].parent != NO_NODE)
        node = links[node].parent;
    return links[node].next_sibling;
}

size_t *result_tree_order(const struct result *result,
                          int (*compare)(const struct result_node *a, const struct result_node *b,
                                         const void *context),
                          const void *context)
{
    size_t count = result->tree.count, first_root = NO_NODE, placed = 0;
    size_t *order = must_alloc(count, sizeof *order);
    struct links *links = find_parents(result);
    struct ordering ordering = {result->tree.items, links, compare, context};

    for (size_t node = 0; node < count; node++)
        order[node] = node;
    qsort_r(order, count, sizeof *order, compare_indexes, &ordering);
    for (size_t i = count; i-- > 0;) {
        struct links *node = &links[order[i]];
        size_t *first = node->parent == NO_NODE ? &first_root : &links[node->parent].first_child;
        node->next_sibling = *first;
        *first = order[i];
    }
    for (size_t node = first_root; node != NO_NODE; node = node_after(links, node))
        order[placed++] = node;
    free(links);
    return order;
}
