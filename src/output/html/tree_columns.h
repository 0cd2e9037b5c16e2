/* The call tree that a page draws: stacks with their lines left out, merged. tree.js reads it.
 * Node 0 stands above the roots, and for what has no stack. A zeroed tree is empty. */
#ifndef FNSTAT_OUTPUT_HTML_TREE_H
#define FNSTAT_OUTPUT_HTML_TREE_H

#include "model/profile.h"

struct tree_node {
    uint32_t parent;
    uint32_t label; /* twice the page's number for the function, plus 1 if it is inlined */
};

struct tree {
    ARRAY(struct tree_node) nodes;
    struct map by_parent_and_label;
    uint32_t *places; /* once it is written: the page's number for each node */
};

enum tree_inlines { INLINES_APART, INLINES_AS_CALLS };

/* `numbers` has the page's number for each function. Returns each stack's node; the caller frees
 * them. */
uint32_t *tree_add(struct tree *tree, const struct profile *profile, const uint32_t *numbers,
                   enum tree_inlines inlines) __attribute__((returns_nonnull));
/* Writes it parents first, with siblings in the order of their labels. Nothing may be added then.
 */
void tree_put(FILE *out, struct tree *tree);
void tree_free(struct tree *tree);

#endif
