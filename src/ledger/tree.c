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

void ledger_merge_tree(struct ledger *into, struct ledger_node *node, const struct ledger *from,
                       int sign)
{
    uint64_t times = (uint64_t)(int64_t)sign;

    for (struct ledger_node *each = from->first_node; each; each = each->next) {
        each->twin = ledger_node(into, each->parent ? each->parent->twin : node, each->region);
        if (!each->twin)
            return;
        each->twin->calls += times * each->calls;
        each->twin->heirs_ns += times * each->heirs_ns;
        if (node)
            node->heirs_ns += times * (each->self[0] - each->heirs_ns);
        for (unsigned column = 0; column < into->rules->columns; column++)
            each->twin->self[column] += times * each->self[column];
    }
}
