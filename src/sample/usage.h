/* What the kernel keeps for a process, with the children that it has waited for. */
#ifndef FNSTAT_SAMPLE_USAGE_H
#define FNSTAT_SAMPLE_USAGE_H

#include "guard.h"

struct usage {
    bool has_times;
    uint64_t user_ns, system_ns;
    uint64_t peak_resident_bytes; /* 0 if it is not known */
};

/* What was there before the profile, and so is no part of it. */
struct usage_start {
    struct usage usage;
    bool has_children;
};

/* For a running process, or a child that has yet to exec. */
struct usage_start usage_begin(pid_t pid);
struct usage usage_of_running(const struct usage_start *start, pid_t pid);
struct usage usage_of_child(const struct usage_start *start, const struct child *child);

#endif
