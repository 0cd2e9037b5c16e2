/* The checks that doctor runs. */
#pragma once

#include "base/base.h"

/* A list of them ends with one that has no name. */
struct check {
    const char *name;
    /* Leaves in `finding` the cause and the remedy, or what it saw unless `success` says that. */
    bool (*passes)(struct error *finding);
    bool is_essential; /* without the others in its list, there are still results */
    const char *success;
};

extern const struct check sampling_checks[];
