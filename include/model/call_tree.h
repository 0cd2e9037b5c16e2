/* The call tree that the page, the exports and --tree all read. Whoever builds one says what its
 * labels stand for, and whether its weights are samples, time or an event's count.
 * It may be as deep as the program's stack, so nothing here recurses. A zeroed tree is empty. */
#pragma once

#include "base/base.h"

struct call_node {
    uint32_t parent;                       /* a lower index than its own; NO_INDEX for a root */
    uint32_t depth;                        /* 0 for a root */
    uint32_t label;                        /* such as the index of a function or a region */
    uint32_t last_child, previous_sibling; /* or NO_INDEX */
    uint64_t self;
};

struct call_tree {
    ARRAY(struct call_node) nodes;
    uint32_t last_root;
    struct map by_parent_and_label; /* for call_tree_child, of nodes that have a later sibling */
};

/* Both return the node's index. The first always adds one. The second does so only if it is new,
 * and is for a tree that it alone has built. */
uint32_t call_tree_add(struct call_tree *tree, uint32_t parent, uint32_t label);
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t label);
void call_tree_free(struct call_tree *tree);

typedef int sibling_order(uint32_t a, uint32_t b, const void *context);

/* The nodes' indexes, depth first. Siblings go by `compare`, which may be NULL, and then as they
 * were added. The caller frees them. */
uint32_t *call_tree_order(const struct call_tree *tree, sibling_order *compare, const void *context)
    __attribute__((returns_nonnull));

struct function_cost {
    uint64_t self, total; /* a recursive function has each weight in its total once */
};

/* One for each label, all of which are below `label_count`. The caller frees them. */
struct function_cost *call_tree_costs(const struct call_tree *tree, size_t label_count)
    __attribute__((returns_nonnull));
