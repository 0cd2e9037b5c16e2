/* Switch records: the kernel's log of when one thread got and lost a CPU, and which CPU.
 * Any user may have them, and reading them takes no system call. */
#pragma once

#include "base/base.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* Zeroed, it is closed, and has no records. */
struct switch_log {
    struct switch_ring *ring;
    uint64_t mark; /* records written before it */
};

extern const struct perf_event_attr switch_log_attr;

/* What the records say of the time since the last mark. */
struct switch_summary {
    uint64_t switches; /* exact, even if records were overwritten */
    bool is_whole;     /* none was overwritten */
    /* The rest covers only the records that are left. A time is 0 if there is no such record. */
    uint64_t first_ns;   /* of the oldest record */
    uint64_t waited_ns;  /* off its CPU, between those records */
    uint64_t off_cpu_ns; /* of the newest, if it took the thread off its CPU */
    uint64_t migrations; /* between those two, so not on waking from a stop at the mark */
};

/* It holds no descriptor. On failure `err` has the cause and the remedy. */
bool switch_log_open(struct switch_log *log, pid_t tid, struct error *err);
void switch_log_close(struct switch_log *log);
/* For both, the thread must be off its CPU, or dead. */
void switch_log_mark(struct switch_log *log);
struct switch_summary switch_log_summary(const struct switch_log *log);
