/* The checks that doctor runs. */
#ifndef FNSTAT_CLI_DOCTOR_H
#define FNSTAT_CLI_DOCTOR_H

#include "base/base.h"

/* A list of them ends with one that has no name. */
struct check {
    const char *name;
    /* Leaves in `finding` what it saw, or the cause and the remedy. */
    bool (*passes)(struct error *finding);
    bool is_essential; /* without the others in its list, there are still results */
};

extern const struct check sampling_checks[];

static inline bool doctor_found(struct error *finding, const char *text)
{
    error_set(finding, "%s", text);
    return true;
}

#endif
