/* The call tree. */
#include "account.h"

static struct ledger_node **slot_of(const struct ledger *ledger, uint32_t parent_number,
                                    uint32_t region)
{
    uint64_t hash = ((uint64_t)parent_number << 20 ^ region) * 0x9e3779b97f4a7c15U;

    return &ledger->node_table[(hash >> 32) * ledger->node_room >> 32];
}

static void chain(struct ledger *ledger, struct ledger_node *node)
{
    struct ledger_node **slot = slot_of(ledger, node->parent_number, node->region);

    node->chained = *slot;
    *slot = node;
}

/* An import makes its own table, so this one need not be right at every instruction. */
static bool grow_table(struct ledger *ledger)
{
    uint32_t room = 2 * ledger->node_room + 16;
    struct ledger_node **table = ledger_allocate(ledger, room * sizeof(struct ledger_node *));

    if (!table)
        return false;
    ledger->node_table = table;
    ledger->node_room = room;
    for (struct ledger_node *node = ledger->first_node; node; node = node->next)
        chain(ledger, node);
    return true;
}

static struct ledger_node *add_node(struct ledger *ledger, struct ledger_node *parent,
                                    uint32_t region)
{
    struct ledger_node *last = ledger->last_node;

    if (last && last->number == LEDGER_MOST_NODES) {
        ledger->fault = LEDGER_TREE_TOO_LARGE;
        return NULL;
    }
    if ((last ? last->number : 0) == ledger->node_room && !grow_table(ledger))
        return NULL;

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
    chain(ledger, node);
    return node;
}

struct ledger_node *ledger_node(struct ledger *ledger, struct ledger_node *parent, uint32_t region)
{
    struct ledger_node *node =
        ledger->node_room ? *slot_of(ledger, parent ? parent->number : 0, region) : NULL;

    while (node && (node->parent != parent || node->region != region))
        node = node->chained;
    return node ? node : add_node(ledger, parent, region);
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
        each->twin->inheritors_ns += times * each->inheritors_ns;
        if (node)
            node->inheritors_ns += times * (each->self[0] - each->inheritors_ns);
        for (unsigned column = 0; column < into->rules->columns; column++)
            each->twin->self[column] += times * each->self[column];
    }
}
