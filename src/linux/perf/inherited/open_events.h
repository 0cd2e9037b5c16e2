/* The open events of one followed thread, which all that it starts inherit.
 *
 * An event that is opened for each CPU can have a ring, where the kernel writes a thread's own
 * count as the thread ends. It writes to every CPU's ring from the one CPU that the thread is on,
 * though a ring bears only one writer at a time. Writes for one event are made under a lock, so
 * each event has a ring to itself. In a shared ring, records are torn and lost. */
#pragma once

#include "linux/perf/inherited.h"
#include "recipes.h"

/* What may still be spent on rings. They are locked memory, and each makes every new thread
 * copy one more event. */
struct ring_budget {
    size_t rings, pages;
};

/* What read() gives, and the body of a PERF_RECORD_READ after the thread's ids. */
struct event_reading {
    uint64_t count, running_ns, id;
};

struct open_event {
    const struct input_event *source;
    struct followed *owner; /* for the caller */
    int fd;
    uint64_t id;
    struct perf_event_mmap_page *ring; /* or NULL */
    size_t data_bytes;
};

struct open_events {
    ARRAY(struct open_event) events;
    size_t ring_count;
    input_set recorded; /* the inputs of which an ending thread leaves its own count */
};

/* The whole budget: nothing, if this kernel would mix up the threads' counts. */
struct ring_budget ring_budget_at_start(void);
/* Fills zeroed events. On failure they are closed again, and the budget is as it was. */
bool open_events_init(struct open_events *opened, const struct input_plan *plan, pid_t tid,
                      bool from_exec, const int *cpus, size_t cpu_count, struct ring_budget *budget,
                      struct error *err);
bool open_events_switch(const struct open_events *opened, bool on, struct error *err);
/* Adds the counts of all its threads, ended or not. */
bool open_events_read(const struct open_events *opened, struct input_tally *tally,
                      struct error *err);
void open_events_close(struct open_events *opened);
