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
            own->total += own->self - (column == 0 ? node->heirs_ns : 0);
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

void tree_add_to_result(struct tally *tally, const uint32_t *places)
{
    unsigned columns = tally->run.rules.columns;
    ARRAY(struct ledger_node *) nodes = {0};
    struct ledger_node *node = NULL;

    for (node = tally->sum->first_node; node; node = node->next) {
        array_push(&nodes, node);
        node->child = NULL;
    }
    /* Searching has shuffled the siblings, so they are linked again as they were made. */
    for (size_t i = nodes.count; i-- > 0;) {
        struct ledger_node **first =
            nodes.items[i]->parent ? &nodes.items[i]->parent->child : &node;
        nodes.items[i]->sibling = *first;
        *first = nodes.items[i];
    }

    struct ledger_sums *sums = sum_subtrees(nodes.items, nodes.count, columns);
    for (uint32_t depth = 0; node;) {
        /* A node that only skipped calls have made is left out. */
        if (node->calls || node->child || has_counts(node, columns))
            array_push(&tally->result->tree,
                       {places[node->region], depth, node->calls,
                        cells_of_sums(tally, &tally->run.catalog.rows.items[node->region],
                                      &sums[(size_t)node->number * columns], NULL)});
        if (node->child) {
            node = node->child;
            depth++;
            continue;
        }
        for (; node && !node->sibling; depth--)
            node = node->parent;
        node = node ? node->sibling : NULL;
    }
    free(sums);
    array_free(&nodes);
}
