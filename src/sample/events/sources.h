/* The events that write records: which this machine has, and opening them on a thread. */
#pragma once

#include "rings.h"
#include "sample/sample.h"

/* How to read the scheduler's tracepoints. */
struct scheduler_format {
    uint64_t switch_type, wakeup_type;
    struct trace_field sleeper, state, woken;
};

struct source {
    struct perf_event_attr attr;
    enum channel channel;
    size_t cpu_index;
    const char *filter;  /* of a tracepoint, or NULL */
    bool is_only_leader; /* of the next source's group */
};

struct open_source {
    int fd;
    enum channel channel;
};

struct sources {
    ARRAY(int) cpus;
    ARRAY(struct source) all;
    struct sample_layout layouts[CHANNELS];
    bool has_scheduler;
    struct scheduler_format scheduler;
    uint64_t tick_ns; /* 0 for cycles */
    struct rings *rings;

    ARRAY(struct open_source) open;
    struct map major_faults;  /* the ids of those events */
    struct map first_threads; /* by event id: the thread that it was opened on */
};

/* Fills zeroed sources, maps their rings, and says in the profile what cannot be had. */
bool sources_prepare(struct sources *sources, const struct sample_request *request,
                     struct profile *profile, struct error *err);
/* They cover all that the thread starts too. ESRCH means that it is gone. */
bool sources_follow(struct sources *sources, pid_t tid, uint32_t thread, bool from_exec,
                    struct error *err);
/* The thread that the record's event was opened on; PROFILE_NONE if it is not one of these. */
uint32_t sources_first_thread(const struct sources *sources, const struct record *record);
/* Such a record follows that of the fault itself. */
bool sources_is_major_fault(const struct sources *sources, const struct record *record);
bool sources_stop(struct sources *sources, struct error *err);
/* With those that no record has told of yet; 0 if the kernel does not say. */
uint64_t sources_lost(const struct sources *sources, enum channel channel);
void sources_close(struct sources *sources);
