/* The samples' stacks as a tree that can be walked from its roots. */
#ifndef FNSTAT_MODEL_PROFILE_TREE_H
#define FNSTAT_MODEL_PROFILE_TREE_H

#include "model/profile.h"

struct tree_node {
    uint32_t first_child, next_sibling; /* or PROFILE_NONE; only those with samples are linked */
    uint32_t self, total;               /* in samples */
};

/* A node for each stack, and after them one whose children are the roots. The caller frees them. */
struct tree_node *tree_of_samples(const struct profile *profile) __attribute__((returns_nonnull));

#endif
