/* The call tree. */
#include "account.h"

static struct ledger_node *add_node(struct ledger *ledger, struct ledger_node *parent,
                                    uint32_t region)
{
    struct ledger_node *last = ledger->last_node;

    if (last && last->number == LEDGER_MOST_NODES) {
        ledger->fault = LEDGER_TREE_TOO_LARGE;
        return NULL;
    }

    struct ledger_node *node =
        ledger_allocate(ledger, sizeof *node + ledger->rules->columns * sizeof node->self[0]);
    if (!node)
        return NULL;
    node->parent = parent;
    node->region = region;
    node->number = last ? last->number + 1 : 1;
    node->parent_number = parent ? parent->number : 0;
    PUBLISH(*(last ? &last->next : &ledger->first_node), node);
    ledger->last_node = node;
    return node;
}

/* The child that is found goes to the front, where the next search is likeliest to want it. */
struct ledger_node *ledger_node(struct ledger *ledger, struct ledger_node *parent, uint32_t region)
{
    struct ledger_node **first = parent ? &parent->child : &ledger->roots, **link = first;

    while (*link && (*link)->region != region)
        link = &(*link)->sibling;

    struct ledger_node *node = *link;
    if (node)
        *link = node->sibling;
    else
        node = add_node(ledger, parent, region);
    if (node) {
        node->sibling = *first;
        *first = node;
    }
    return node;
}

void tree_merge(struct ledger *into, struct ledger_node *below, const struct ledger *from)
{
    for (struct ledger_node *node = from->first_node; node; node = node->next) {
        node->twin = ledger_node(into, node->parent ? node->parent->twin : below, node->region);
        if (!node->twin)
            return;
        node->twin->calls += node->calls;
        node->twin->heirs_ns += node->heirs_ns;
        if (below)
            below->heirs_ns += node->self[0] - node->heirs_ns;
        for (unsigned column = 0; column < into->rules->columns; column++)
            node->twin->self[column] += node->self[column];
    }
}
