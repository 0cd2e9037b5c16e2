/* Counters: from event names to readings of one thread. */
#ifndef FNSTAT_LINUX_PERF_H
#define FNSTAT_LINUX_PERF_H

#include "base/base.h"
#include "model/metrics.h"

#include <linux/perf_event.h>
#include <sys/types.h>

enum { COUNTER_MOST_EVENTS = 64, COUNTER_MOST_COLUMNS = 3 * COUNTER_MOST_EVENTS + 1 };

/* ---- The plan: which events, and how this machine can count them ---- */

/* Whether instructions and branches are counted in software, by the exact engine. */
enum exact_use { EXACT_NEVER, EXACT_IF_NEEDED, EXACT_ALWAYS };
enum exact_event { EXACT_NOT, EXACT_INSTRUCTIONS, EXACT_BRANCHES };

struct counter_request {
    enum exact_use exact;
    bool has_events;           /* false means the defaults */
    const char *events;        /* comma-separated; "" is time alone */
    const char *const *groups; /* each comma-separated */
    size_t group_count;
    bool kernel, hypervisor, exclude_user;
    bool may_lose_all; /* it is no failure if none of the events can be had */
};

/* A reading is an array of columns. Column 0 is wall time in nanoseconds; then come the events that
 * can be counted, and the times of each group that may be multiplexed. */
struct counter_event {
    char *name; /* as the user spelt it */
    bool is_time;
    char *unavailable; /* the cause, if it cannot be counted here; then it has no column */
    unsigned column;
    /* 0 if it is never multiplexed. Else this column is the time that its group was enabled, and
     * the next one the time that it was running. Migrations that are taken from switch records have
     * the pair too: the interval's time, and the part of it whose records were not overwritten. */
    unsigned enabled_column;
    enum exact_event exact; /* then it has a column, which no counter fills */
    bool is_switches;       /* context-switches */
    bool is_sampled;        /* each one costs about a microsecond while it is tapped */
    bool counts_stops;      /* any ptrace stop adds to it, not only a breakpoint's */
};

struct counter_setup;

struct counter_plan {
    ARRAY(struct counter_event) events; /* in the order shown, without time-elapsed */
    unsigned column_count;
    bool is_exact;                /* the exact engine is to run the program */
    const char *time_unavailable; /* the cause, if wall time cannot be measured; static */
    struct counter_setup *setup;
};

/* Parses the names and tries each event on this process, with a note for each cause of failure.
 * Fails on a bad name, or if events were asked for and none can be had. */
struct counter_plan *counter_plan_new(const struct counter_request *request, struct error *err);
void counter_plan_free(struct counter_plan *plan);

/* Whether it uses the processor's counters. */
bool counter_plan_has_hardware(const struct counter_plan *plan);

/* The length of a list's first name. The commas of cpu/a=1,b=2/ do not end it. */
size_t counter_name_length(const char *list);
/* Appends its names, without the blanks around them, and no empty one. */
void counter_split_names(const char *list, text_list *names);
/* False only if it is unknown or malformed. It says and tries nothing. */
bool counter_check_name(const char *name, struct error *err);

/* Prints the usable events of a type: hardware, software, cache, trace or pmu. */
bool counter_list(const char *type, FILE *out, struct error *err);

/* ---- Trials on the calling thread, for doctor ----
 * On failure `err` has the cause and the remedy. */

/* Counts one event while `work` runs. */
bool counter_measure(const char *name, void (*work)(void *context), void *context, uint64_t *count,
                     struct error *err);
/* Whether switch records can be had, and the locked memory that each thread's take. */
bool counter_can_record_switches(struct error *err);
enum { COUNTER_LOCKED_BYTES = 8192 };

/* ---- One traced thread's counters ----
 * The thread is in a ptrace stop, or dead, during each of these calls. An interval is the stretch
 * from one stop to the next. */

struct counters;

/* A stop that takes longer was held up, by a wait for a CPU or by a virtual machine's host. That
 * comes in spells and says nothing of later stops, so no more than this is taken off on a guess. */
enum { COUNTER_LONGEST_STOP_NS = 100000 };

/* They start switched off. If the thread is gone, `err->number` is ESRCH. */
struct counters *counters_open(const struct counter_plan *plan, pid_t tid, struct error *err);
void counters_close(struct counters *counters);
/* Switch off only when the last interval has been read. Asking for the present state costs nothing.
 */
bool counters_switch(struct counters *counters, bool on, struct error *err);
/* Call just before the thread is resumed, with the counters on. It makes no system call. */
void counters_begin_interval(struct counters *counters);
/* Stores what each column gained in the interval; `stopped_ns` is when the tracer saw it end.
 *
 * Where the kernel's switch records can be had, wall time runs from the moment that the thread got
 * a CPU to the moment that it gave it up at the stop, so the tracer's delays are not in it, and a
 * migration at that wake-up is left out. The stop's own context switch is left in. */
bool counters_end_interval(struct counters *counters, uint64_t stopped_ns, uint64_t *columns,
                           struct error *err);

/* Of the interval that has just ended: when it did, and how long it was off its CPU. That is all of
 * it where it is not known. */
uint64_t counters_ended_ns(const struct counters *counters);
uint64_t counters_waited_ns(const struct counters *counters);
/* The gains until now of an interval that goes on, whether or not the thread is stopped. */
bool counters_peek(const struct counters *counters, uint64_t *columns, struct error *err);

/* ---- Mapped counters: a thread's counters, as pages that it can read for itself ---- */

enum mapped_counter_kind {
    MAPPED_SWITCHES, /* serves the clocks and context-switches */
    MAPPED_RING,     /* grows by a bare record header for each event */
    MAPPED_HARDWARE, /* for rdpmc */
};

struct mapped_counter {
    enum mapped_counter_kind kind;
    int fd;
    size_t size; /* of a mapping, which is read-only */
    const void *page;
    unsigned column;
    unsigned enabled_column; /* for the leader of a hardware group, else 0 */
};

/* Hardware comes last. */
typedef ARRAY(struct mapped_counter) mapped_counter_list;

/* False, with the reason, if some event of the plan can only be had by a system call. */
bool counter_plan_can_map(const struct counter_plan *plan, struct error *why);
/* Fills an empty list; they start switched off. Close it whatever happens. */
bool mapped_counters_open(const struct counter_plan *plan, pid_t tid,
                          mapped_counter_list *mapped_counters, struct error *err);
bool mapped_counters_switch(const mapped_counter_list *mapped_counters, bool on, struct error *err);
/* That each ring has a record for each event that the kernel counted. */
bool mapped_counters_check(const mapped_counter_list *mapped_counters, struct error *err);
void mapped_counters_close(mapped_counter_list *mapped_counters);
/* How far the clock of their switch records is ahead of CLOCK_MONOTONIC, modulo 2^64. */
bool mapped_counters_clock_lead(uint64_t *lead_ns);

/* ---- A whole program's counters, without ptrace ---- */

struct rusage;
struct program_counters;

/* For a child that has yet to exec: they start at its exec and cover its threads and children.
 * An event that cannot be counted this way becomes unavailable in the plan, with a note. */
struct program_counters *program_counters_open(struct counter_plan *plan, pid_t child,
                                               struct error *err);
/* After the child is reaped. Fills each column but the first; `usage` is from wait4. */
bool program_counters_read(struct program_counters *counters, const struct rusage *usage,
                           uint64_t *columns, struct error *err);
void program_counters_close(struct program_counters *counters);

/* ---- Events for sampling ----
 * These fill in which event it is, its period, precision and privilege levels. The caller adds what
 * a sample holds. `cpu` picks the kind of core. On failure `err` has the cause and the remedy. */

/* What ends each record in a ring, on CLOCK_MONOTONIC. A sample starts with the same. */
#define COUNTER_RECORD_ID (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

/* `leader` -1 starts a group. The descriptor closes on exec. -1 on failure, with `err->number`. */
int counter_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader,
                 struct error *err);
/* The record lasts only until this returns. */
typedef void counter_record_taker(void *context, const struct perf_event_header *record);
/* Passes on each record that the ring holds, and gives their room back to the kernel. */
void counter_drain_ring(struct perf_event_mmap_page *control, size_t data_bytes,
                        counter_record_taker *take, void *context);
/* Whether the kernel takes these attributes for the calling thread. */
bool counter_try(const struct perf_event_attr *attr, struct error *err);
/* Whether events may include the kernel. */
bool counter_can_see_kernel(struct error *why_not);
/* Cycles, as precise as can be had with stacks, else cpu-clock. The period is fixed, so that all
 * samples weigh the same; it gives about `frequency` of them in a second on a CPU. */
bool counter_tick_event(int cpu, unsigned frequency, struct perf_event_attr *attr,
                        struct error *err);
/* A tracepoint such as "sched:sched_switch", with a period of 1, and where one of its fields lies
 * in a raw sample. */
struct trace_field {
    const char *name;
    unsigned offset, size;
};
bool counter_trace_event(const char *name, struct perf_event_attr *attr, struct trace_field *fields,
                         size_t field_count, struct error *err);

/* AMD IBS or Intel PEBS. Samples need PERF_SAMPLE_DATA_SRC and PERF_SAMPLE_WEIGHT. */
struct access_events {
    const char *name; /* "IBS" or "PEBS" */
    size_t count;
    struct {
        struct perf_event_attr attr;
        bool is_only_leader; /* it gives no samples, and the next must be opened in its group */
    } events[3];
};
/* 0 is the default period, or the default least latency of a load. */
bool counter_access_events(int cpu, uint64_t period, unsigned least_latency,
                           struct access_events *out, struct error *err);
/* False if the sampled operation was neither a load nor a store. */
bool counter_decode_access(uint64_t data_source, uint64_t weight, struct memory_access *out);

/* ---- A family's counters: the metrics' inputs, for threads and all that they start ----
 * The caller numbers the threads, from 0 and never twice, since the kernel reuses its own ids.
 * The counts that are filled in are those of events; the caller adds elapsed, user and system time,
 * and context switches where they are missing for want of privilege. */

struct inherited_counters;

/* Given CPUs, the family takes at most so many more descriptors, over all its threads. */
enum { INHERITED_MOST_RINGS = 512 };

/* Tries the events on this process. Those that cannot be had will be missing, with their causes. */
struct inherited_counters *inherited_new(bool with_hardware) __attribute__((returns_nonnull));
bool inherited_has_hardware(const struct inherited_counters *family);
/* How many descriptors a followed thread takes if no CPU is given, and else at most on each. */
size_t inherited_descriptors(const struct inherited_counters *family);
/* Counts from now, or from the next exec of the thread or of a child. Given every CPU, the kernel
 * records each new thread's own counts as it ends, as far as locked memory goes. ESRCH means that
 * the thread is gone; after any other failure the totals are missing, unless a new try succeeds. */
bool inherited_follow(struct inherited_counters *family, pid_t tid, uint32_t thread, bool from_exec,
                      const int *cpus, size_t cpu_count, struct error *err);
void inherited_add_child(struct inherited_counters *family, uint32_t parent, uint32_t child);
/* There may be children that were never added, so no thread is given what the others leave. */
void inherited_lose_track(struct inherited_counters *family);
/* Hands over each new PERF_RECORD_READ, valid during the call, for the caller to find its thread.
 * Call it every few milliseconds and after inherited_stop: a thread whose records do not fit in the
 * meantime has missing counts. */
void inherited_drain(struct inherited_counters *family, counter_record_taker *take, void *context);
void inherited_take_record(struct inherited_counters *family, uint32_t thread,
                           const struct perf_event_header *record);
/* Stops the counters and reads them. Records may still be taken after it. */
bool inherited_stop(struct inherited_counters *family, struct error *err);
/* These two fill counts that have been initialised, once the last record has been taken. */
void inherited_total(const struct inherited_counters *family, struct metric_counts *out);
void inherited_thread_counts(const struct inherited_counters *family, uint32_t thread,
                             struct metric_counts *out);
/* Takes NULL. */
void inherited_free(struct inherited_counters *family);

#endif
