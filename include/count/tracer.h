/* The tracer: runs a program, or attaches to one, and yields a result. */
#pragma once

#include "base/base.h"
#include "binary/region.h"
#include "linux/perf.h"
#include "linux/supervisor.h"
#include "linux/tracee.h"
#include "model/count_result.h"

enum { TRACER_MOST_REGIONS = 10000 };

enum engine_choice { ENGINE_AUTO, ENGINE_TRAP, ENGINE_JUMP, ENGINE_EXACT };

/* One call, inner recursive ones too, on the clock of clock_now_ns. The probes' cost is in it. */
struct timed_call {
    const char *region;
    pid_t pid, tid;
    uint64_t began_ns, ended_ns;
    enum call_ending ending;
};

struct tracer_request {
    char *const *command;   /* ends with NULL; NULL itself when attaching */
    const char *user;       /* to run the command as, or NULL */
    struct targets targets; /* to attach to */
    uint64_t duration_ns;   /* 0 for no limit */

    struct region *const *regions; /* none means the whole program */
    size_t region_count;
    bool ignore_missing_regions;
    struct counter_plan *counters;

    enum engine_choice engine;
    bool raw;
    bool inherit; /* threads and processes that a call starts count in it too, until it ends */
    uint64_t skip;
    bool keep_distributions, keep_threads, keep_calls, keep_tree;

    /* If set, told of each outermost call as it ends. `events` is the result so far, in which only
     * the events are filled in. Returning false ends the measuring; the program runs on. */
    bool (*on_call)(void *context, const struct result *events, const char *region,
                    const struct result_call *call, struct error *err);
    /* If set, told of each call some time after it ends; a thread's come in the order of ending.
     * Returning false ends the measuring, as above. */
    bool (*on_timed_call)(void *context, const struct timed_call *call, struct error *err);
    void *context;
};

enum tracer_outcome {
    TRACER_DONE,
    TRACER_FLAWED, /* `err` says what went wrong, but what is in the result is right */
    TRACER_FAILED, /* `err` says why there is no result */
};

/* Fills a zeroed result, which the caller frees whatever the outcome. No outcome leaves a probe in
 * a running program. Call it under supervisor_run. */
enum tracer_outcome tracer_run(const struct tracer_request *request, struct result *result,
                               struct error *err);

/* Loads a request's command as far as its libraries, and kills it before its own code runs. Fails
 * only if a region is missing and cannot come later. It uses no counters. */
bool tracer_check_regions(const struct tracer_request *request, struct error *err);
