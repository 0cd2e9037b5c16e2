/* From a thread's registers and a copy of its stack to a stack of the profile. */
#ifndef FNSTAT_SAMPLE_CODE_UNWINDER_H
#define FNSTAT_SAMPLE_CODE_UNWINDER_H

#include "code.h"

struct walked_frame {
    struct place *place;
    bool is_caller; /* and not where the thread was, or was interrupted by a signal */
};

/* Start with {.code = code}. It serves one record after another. */
struct walk {
    struct code *code;
    ARRAY(struct walked_frame) frames; /* the innermost first */
    bool is_whole, has_only_leaf;
};

enum whereabouts { INSIDE_REGION, OUTSIDE_REGION, MAYBE_IN_REGION };

void walk_record(struct walk *walk, struct layout *layout, const struct record *record);
/* With no regions, everything is inside. */
enum whereabouts walk_whereabouts(const struct walk *walk, const struct layout *layout);
/* With `in_kernel`, it ends in PROFILE_KERNEL. */
uint32_t walk_stack(const struct walk *walk, bool in_kernel);
void walk_free(struct walk *walk);

#endif
