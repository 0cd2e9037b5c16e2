/* What the kernel keeps for a process, with the children that it has waited for. */
#pragma once

#include "linux/supervisor.h"

struct usage {
    bool has_times;
    uint64_t user_ns, system_ns;
    uint64_t peak_resident_bytes; /* 0 if it is not known */
};

struct process_usage {
    pid_t pid;
    struct usage own, with_children;
};

/* What was there before the profile, and so is no part of it. */
struct usage_start {
    uint64_t peak_resident_bytes;          /* of a child that has yet to exec */
    ARRAY(struct process_usage) processes; /* that were attached to */
    bool lacks_children;                   /* some that they had are not among them */
};

struct usage_start usage_before_exec(pid_t pid);
void usage_add_running(struct usage_start *start, pid_t pid);
struct usage usage_of_running(const struct usage_start *start);
struct usage usage_of_child(const struct usage_start *start, const struct child *child);
