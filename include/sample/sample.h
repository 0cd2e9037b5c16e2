/* Sampling: runs a program or watches one, through perf_event_open alone, and yields a profile. */
#pragma once

#include "binary/region.h"
#include "linux/tracee.h"
#include "linux/tracee/launch.h"
#include "model/profile.h"

enum { SAMPLE_MOST_REGIONS = 64 };

enum callgraph {
    CALLGRAPH_AUTO, /* unwind tables; in code that has none, its instructions or frame pointers */
    CALLGRAPH_FP,
    CALLGRAPH_DWARF,
    CALLGRAPH_NONE,
    CALLGRAPHS,
};

const char *callgraph_name(enum callgraph callgraph);

struct sample_request {
    /* Ends with NULL. With targets it is the client, which is not sampled, and may be NULL. */
    char *const *command;
    const char *user;       /* to run the command as, or NULL */
    struct targets targets; /* to attach to; may be none */
    uint64_t duration_ns;   /* with targets; 0 for no limit */

    unsigned frequency;
    enum callgraph callgraph;
    struct region *const *regions;
    size_t region_count;
    /* Called before the command runs if its executable lacks a region. False refuses the run. */
    bool (*check_libraries)(const struct sample_request *request, struct error *err);
    bool no_inline, no_stat, no_wait, no_rss, no_faults;
    uint64_t access_period, access_quantum_ns; /* 0 for the defaults, as is the next */
    unsigned least_latency;
};

enum sample_outcome {
    SAMPLE_DONE,
    SAMPLE_PARTIAL, /* `err` says what went wrong, but what is in the profile is right */
    SAMPLE_FAILED,  /* `err` says why there is no profile */
};

/* Fills a zeroed profile, which the caller frees whatever the outcome. `command_status` is 0 if
 * there is no command. Call it under supervisor_run. */
enum sample_outcome sample_run(const struct sample_request *request, struct profile *profile,
                               int *command_status, struct error *err);
