/* From the ledger's call tree to the result's. */
#include "cells.h"

#include <stdlib.h>

/* Children are made after their parents, so going backwards sums each subtree before it is used. */
static struct ledger_sums *sum_subtrees(struct ledger_node *const *nodes, size_t count,
                                        unsigned columns)
{
    struct ledger_sums *sums = must_alloc((count + 1) * columns, sizeof *sums);

    for (size_t number = count; number > 0; number--) {
        const struct ledger_node *node = nodes[number - 1];
        for (unsigned column = 0; column < columns; column++) {
            struct ledger_sums *own = &sums[number * columns + column];
            own->self = node->self[column];
            own->total += own->self - (column == 0 ? node->inheritors_ns : 0);
            sums[(size_t)node->parent_number * columns + column].total += own->total;
        }
    }
    return sums;
}

static bool has_counts(const struct ledger_node *node, unsigned columns)
{
    for (unsigned column = 0; column < columns; column++)
        if (node->self[column])
            return true;
    return false;
}

/* Nodes' numbers, or 0 for none. The roots are the children of number 0. */
struct links {
    uint32_t child, sibling;
};

/* Siblings are in the order made. */
static struct links *link_nodes(struct ledger_node *const *nodes, size_t count)
{
    struct links *links = must_alloc(count + 1, sizeof *links);

    for (size_t number = count; number > 0; number--) {
        uint32_t *first = &links[nodes[number - 1]->parent_number].child;
        links[number].sibling = *first;
        *first = (uint32_t)number;
    }
    return links;
}

void tree_add_to_result(struct tally *tally, const uint32_t *places)
{
    unsigned columns = tally->run.rules.columns;
    ARRAY(struct ledger_node *) nodes = {0};

    for (struct ledger_node *node = tally->sum->first_node; node; node = node->next)
        array_push(&nodes, node);
    if (!nodes.count)
        return;

    struct links *links = link_nodes(nodes.items, nodes.count);
    struct ledger_sums *sums = sum_subtrees(nodes.items, nodes.count, columns);
    for (uint32_t depth = 0, number = links[0].child; number;) {
        const struct ledger_node *node = nodes.items[number - 1];
        /* A node that only skipped calls have made is left out. */
        if (node->calls || links[number].child || has_counts(node, columns))
            array_push(&tally->result->tree,
                       {places[node->region], depth, node->calls,
                        cells_of_sums(tally, &tally->run.catalog.rows.items[node->region],
                                      &sums[(size_t)number * columns], NULL)});
        if (links[number].child) {
            number = links[number].child;
            depth++;
            continue;
        }
        for (; number && !links[number].sibling; depth--)
            number = nodes.items[number - 1]->parent_number;
        number = links[number].sibling;
    }
    free(sums);
    free(links);
    array_free(&nodes);
}
