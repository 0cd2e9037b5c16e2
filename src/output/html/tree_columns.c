#include "tree_columns.h"

#include "numbering.h"

uint32_t *tree_add(struct call_tree *tree, const struct profile *profile, const uint32_t *numbers,
                   enum tree_inlines inlines)
{
    uint32_t *nodes = must_alloc(profile->stacks.count, sizeof *nodes);

    for (size_t i = 0; i < profile->stacks.count; i++) {
        const struct profile_frame *frame = &profile->frames.items[profile->stacks.items[i].frame];
        nodes[i] = numbers[frame->function] * 2 + (inlines == INLINES_APART && frame->is_inline);
    }
    profile_add_to_tree(profile, nodes, tree);
    return nodes;
}

static int compare_labels(uint32_t a, uint32_t b, const void *context)
{
    const struct call_node *nodes = context;

    return COMPARE(nodes[a].label, nodes[b].label);
}

uint32_t *tree_put(FILE *out, struct call_tree *tree)
{
    const struct call_node *nodes = tree->nodes.items;
    column rises = {0}, labels = {0};
    struct picks callees = {0};

    map_free(&tree->by_parent_and_label);

    uint32_t *order = call_tree_order(tree, compare_labels, nodes);
    uint32_t *places = must_alloc(tree->nodes.count, sizeof *places);
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        const struct call_node *node = &nodes[order[i]];

        places[order[i]] = i + 1;
        /* From the node before it to its parent. */
        array_push(&rises, i ? nodes[order[i - 1]].depth + 1 - node->depth : 0);
        if (picks_add(&callees, node->depth ? nodes[node->parent].label : NO_INDEX, node->label))
            array_push(&labels, node->label);
    }
    call_tree_free(tree);
    document_put_column(out, "node.rise", &rises);
    picks_put(out, "node.callee", &callees);
    document_put_column(out, "callee.label", &labels);
    free(order);
    return places;
}
