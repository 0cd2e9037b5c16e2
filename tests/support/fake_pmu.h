/* A made-up machine with hardware counters, in place of perf_event_open and sysfs. */
#pragma once

#include "linux/perf/backend.h"
#include "support.h"

/* The PMU types of the two kinds of core. A processor that is not hybrid has the first. */
enum { BIG_CORE = 4, SMALL_CORE = 10 };
enum { FAKE_THREAD = 4242 };

extern struct fake_machine {
    size_t counters;           /* how large a group opens; 0 for no PMU */
    size_t free_counters;      /* how large a group runs */
    int paranoid;              /* set by fake_paranoid */
    int filter_error;          /* what a seccomp filter answers, or 0 */
    uint64_t small_core_lacks; /* a generic event's config, if not 0 */
    size_t calls;              /* of read and ioctl */
    struct processor processor;
    uint64_t trial_count; /* what a trial on the calling thread counts */
    /* Either may be NULL. The first gives an error number or 0, after the usual checks. */
    int (*refuses)(const struct perf_event_attr *attr);
    uint64_t (*events_a_ns)(const struct perf_event_attr *attr);
} fake_machine;

/* It starts with four free counters, an empty sysfs and every permission. */
void fake_machine_install(void);
/* In place of that: the real kernel, but for events that include the kernel, which are refused. */
void fake_ordinary_user(void);
void fake_machine_remove(void);

/* Writes a file under the folder of PMUs. Type 11 is a PMU like msr. */
void fake_sysfs(const char *path, const char *text);
void fake_paranoid(int level);
void fake_hybrid(void);

/* FAKE_THREAD runs for `ns` on one kind of core, whose groups are on the hardware for `running_ns`
 * of that. Unless `events_a_ns` is set, each event happens once a nanosecond. */
void fake_run_on(uint32_t pmu, uint64_t ns, uint64_t running_ns);
/* The same on one CPU, for FAKE_THREAD or for the child that it has at the time. */
void fake_run_on_cpu(int cpu, uint32_t pmu, uint64_t ns, uint64_t running_ns, bool is_child);
/* Writes the child's counts to the rings of the events that asked for that. */
void fake_child_ends(void);
