#include "tree.h"

#include "numbering.h"

static uint32_t child_of(struct tree *tree, uint32_t parent, uint32_t label)
{
    uint32_t node =
        map_index_for(&tree->by_parent_and_label, key_pair(parent, label), tree->nodes.count);

    if (node == tree->nodes.count)
        array_push(&tree->nodes, (struct tree_node){parent, label});
    return node;
}

uint32_t *tree_add(struct tree *tree, const struct profile *profile, const uint32_t *numbers,
                   enum tree_inlines inlines)
{
    uint32_t *nodes = must_alloc(profile->stacks.count, sizeof *nodes);

    if (tree->nodes.count == 0)
        array_push(&tree->nodes, (struct tree_node){0, PROFILE_NONE});
    for (size_t i = 0; i < profile->stacks.count; i++) {
        const struct profile_stack *stack = &profile->stacks.items[i];
        const struct profile_frame *frame = &profile->frames.items[stack->frame];
        uint32_t parent = stack->parent == PROFILE_NONE ? 0 : nodes[stack->parent];
        bool is_apart = inlines == INLINES_APART && frame->is_inline;

        nodes[i] = child_of(tree, parent, numbers[frame->function] * 2 + is_apart);
    }
    return nodes;
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* A node's place is its parent's, plus one, plus the sizes of the siblings before it. */
static uint32_t *find_places(const struct tree *tree)
{
    const struct tree_node *nodes = tree->nodes.items;
    size_t count = tree->nodes.count;
    uint32_t *descendants = must_alloc(count, sizeof *descendants);
    uint32_t *places = must_alloc(count, sizeof *places);
    uint32_t *used = must_alloc(count, sizeof *used);
    column by_label = {0};

    for (size_t node = count - 1; node > 0; node--) {
        descendants[nodes[node].parent] += 1 + descendants[node];
        array_push(&by_label, key_pair(nodes[node].label, node));
    }
    array_sort(&by_label, compare_numbers);
    array_each (entry, &by_label) {
        uint32_t node = (uint32_t)*entry;
        places[node] = 1 + used[nodes[node].parent];
        used[nodes[node].parent] += 1 + descendants[node];
    }
    for (size_t node = 1; node < count; node++)
        places[node] += places[nodes[node].parent];
    array_free(&by_label);
    free(used);
    free(descendants);
    return places;
}

void tree_put(FILE *out, struct tree *tree)
{
    const struct tree_node *nodes = tree->nodes.items;
    uint32_t *in_order = must_alloc(tree->nodes.count, sizeof *in_order);
    column rises = {0}, labels = {0};
    struct picks callees = {0};

    map_free(&tree->by_parent_and_label);
    tree->places = find_places(tree);
    for (size_t node = 0; node < tree->nodes.count; node++)
        in_order[tree->places[node]] = node;

    for (size_t place = 1; place < tree->nodes.count; place++) {
        const struct tree_node *node = &nodes[in_order[place]];
        uint64_t rise = 0; /* from the node before it to its parent */

        for (uint32_t at = in_order[place - 1]; at != node->parent; at = nodes[at].parent)
            rise++;
        array_push(&rises, rise);
        if (picks_add(&callees, nodes[node->parent].label, node->label))
            array_push(&labels, node->label);
    }
    document_put_column(out, "node.rise", &rises);
    picks_put(out, "node.callee", &callees);
    document_put_column(out, "callee.label", &labels);
    free(in_order);
}

void tree_free(struct tree *tree)
{
    array_free(&tree->nodes);
    map_free(&tree->by_parent_and_label);
    free(tree->places);
}
