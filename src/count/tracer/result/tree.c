/* From the ledger's call tree to the result's. */
#include "builder.h"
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

void builder_add_tree(struct result_builder *builder, const uint32_t *places)
{
    unsigned columns = builder->run.rules.columns;
    ARRAY(struct ledger_node *) nodes = {0};

    for (struct ledger_node *node = builder->sum->first_node; node; node = node->next)
        array_push(&nodes, node);
    if (!nodes.count)
        return;

    struct ledger_sums *sums = sum_subtrees(nodes.items, nodes.count, columns);
    bool *has_child = must_alloc(nodes.count + 1, sizeof *has_child);
    uint32_t *indexes = must_alloc(nodes.count + 1, sizeof *indexes); /* in the result, by number */

    array_each (node, &nodes)
        has_child[(*node)->parent_number] = true;
    indexes[0] = NO_INDEX;
    for (size_t number = 1; number <= nodes.count; number++) {
        const struct ledger_node *node = nodes.items[number - 1];
        /* A node that only skipped calls have made is left out. */
        if (node->calls || has_child[number] || has_counts(node, columns))
            indexes[number] = result_add_node(
                builder->result, indexes[node->parent_number], places[node->region], node->calls,
                cells_of_sums(&builder->run, &builder->restarts,
                              &builder->run.catalog.rows.items[node->region],
                              &sums[number * columns], NULL));
    }
    free(indexes);
    free(has_child);
    free(sums);
    array_free(&nodes);
}
