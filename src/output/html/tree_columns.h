/* A call tree as the columns that tree.js reads. A label is twice the page's number for the
 * function, plus 1 if it is inlined. The page's node 0 stands above the roots, and for no stack. */
#pragma once

#include "model/profile.h"

enum tree_inlines { INLINES_APART, INLINES_AS_CALLS };

/* `numbers` has the page's number for each function. Returns each stack's node; the caller frees
 * them. */
uint32_t *tree_add(struct call_tree *tree, const struct profile *profile, const uint32_t *numbers,
                   enum tree_inlines inlines) __attribute__((returns_nonnull));
/* Writes it depth first, with siblings in the order of their labels, and frees it. Returns the
 * page's number for each node; the caller frees them. */
uint32_t *tree_put(FILE *out, struct call_tree *tree) __attribute__((returns_nonnull));
