/* From a thread's registers and a copy of its stack to a stack of the profile. */
#pragma once

#include "code.h"

struct unwound_frame {
    struct place *place;
    bool is_caller; /* and not where the thread was, or was interrupted by a signal */
};

/* Start with {.code = code}. It serves one record after another. */
struct unwinder {
    struct code *code;
    ARRAY(struct unwound_frame) frames; /* the innermost first */
    bool is_whole, has_only_leaf;
};

enum whereabouts { INSIDE_REGION, OUTSIDE_REGION, MAYBE_IN_REGION };

void unwinder_take(struct unwinder *unwinder, struct layout *layout, const struct record *record);
/* With no regions, everything is inside. */
enum whereabouts unwinder_whereabouts(const struct unwinder *unwinder, const struct layout *layout);
/* With `in_kernel`, it ends in PROFILE_KERNEL. */
uint32_t unwinder_stack(const struct unwinder *unwinder, bool in_kernel);
void unwinder_free(struct unwinder *unwinder);
