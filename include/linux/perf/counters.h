/* A plan's counters, opened in one of three ways. */
#pragma once

#include "linux/perf.h"

#include <sys/types.h>

/* ---- One traced thread's counters ----
 * The thread is in a ptrace stop, or dead, during each of these calls. An interval is the stretch
 * from one stop to the next. */

struct counters;

/* They start switched off. If the thread is gone, `err->number` is ESRCH. */
struct counters *counters_open(const struct counter_plan *plan, pid_t tid, struct error *err);
void counters_close(struct counters *counters);
/* Switch off only after the last interval is read. Asking for the present state costs nothing. */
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
    MAPPED_HARDWARE, /* read from the processor's register */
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
bool mapped_counters_open(const struct counter_plan *plan, pid_t tid, mapped_counter_list *list,
                          struct error *err);
bool mapped_counters_switch(const mapped_counter_list *list, bool on, struct error *err);
/* That each ring has a record for each event that the kernel counted. */
bool mapped_counters_check(const mapped_counter_list *list, struct error *err);
void mapped_counters_close(mapped_counter_list *list);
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
