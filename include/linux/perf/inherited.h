/* Inherited counters: the metrics' inputs, for threads and all that they start.
 * The caller numbers the threads, from 0 and never twice, since the kernel reuses its own ids.
 * The counts that are filled in are those of events; the caller adds elapsed, user and system time,
 * and context switches where they are missing for want of privilege. */
#pragma once

#include "linux/perf/sampling.h"

struct inherited_counters;

/* Given CPUs, they take at most so many more descriptors, over all threads. */
enum { INHERITED_MOST_RINGS = 512 };

/* Tries the events on this process. Those that cannot be had will be missing, with their causes. */
struct inherited_counters *inherited_new(bool with_hardware) __attribute__((returns_nonnull));
bool inherited_has_hardware(const struct inherited_counters *counters);
/* How many descriptors a followed thread takes if no CPU is given, and else at most on each. */
size_t inherited_descriptors(const struct inherited_counters *counters);
/* Counts from now, or from the next exec of the thread or of a child. Given every CPU, the kernel
 * records each new thread's own counts as it ends, as far as locked memory goes. ESRCH means that
 * the thread is gone; after any other failure the totals are missing, unless a new try succeeds. */
bool inherited_follow(struct inherited_counters *counters, pid_t tid, uint32_t thread,
                      bool from_exec, const int *cpus, size_t cpu_count, struct error *err);
void inherited_add_child(struct inherited_counters *counters, uint32_t parent, uint32_t child);
/* There may be children that were never added, so no thread is given what the others leave. */
void inherited_lose_track(struct inherited_counters *counters);
/* Hands over each new PERF_RECORD_READ, valid during the call, for the caller to find its thread.
 * Call it every few milliseconds and after inherited_stop: a thread whose records do not fit in the
 * meantime has missing counts. */
void inherited_drain(struct inherited_counters *counters, counter_record_taker *take,
                     void *context);
void inherited_take_record(struct inherited_counters *counters, uint32_t thread,
                           const struct perf_event_header *record);
/* Stops the counters and reads them. Records may still be taken after it. */
bool inherited_stop(struct inherited_counters *counters, struct error *err);
/* These two fill counts that have been initialised, once the last record has been taken. */
void inherited_total(const struct inherited_counters *counters, struct metric_counts *out);
void inherited_thread_counts(const struct inherited_counters *counters, uint32_t thread,
                             struct metric_counts *out);
/* Takes NULL. */
void inherited_free(struct inherited_counters *counters);
