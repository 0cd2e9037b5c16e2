/* Events for sampling, and their rings. The functions fill in which event it is, its period,
 * precision and privilege levels. The caller adds what a sample holds. `cpu` picks the kind of
 * core. On failure `err` has the cause and the remedy. */
#pragma once

#include "arch/processor.h"
#include "model/metrics.h"

#include <sys/types.h>

/* What ends each record in a ring, on CLOCK_MONOTONIC. A sample starts with the same. */
#define COUNTER_RECORD_ID (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

/* The start of the attributes of an event that counts in user mode alone, as any user may. */
#define USER_MODE_EVENT(event_type, event_config)                                                  \
    .type = (event_type), .config = (event_config), .exclude_kernel = 1, .exclude_hv = 1
#define DUMMY_EVENT USER_MODE_EVENT(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY)

/* `tid` 0 is the calling thread, and `leader` -1 starts a group. The descriptor closes on exec. -1
 * on failure, with `err->number`. */
int counter_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader,
                 struct error *err);
/* The record lasts only until this returns. */
typedef void counter_record_taker(void *context, const struct perf_event_header *record);
/* Passes on the ring's records of one type, or with 0 all, and gives their room back. */
void counter_drain_ring(struct perf_event_mmap_page *control, size_t data_bytes, uint32_t type,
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

/* Sampled loads and stores. 0 is the default period, or the default least latency of a load. */
bool counter_access_events(int cpu, uint64_t period, unsigned least_latency,
                           struct access_events *out, struct error *err);
/* False if the sampled operation was neither a load nor a store. */
bool counter_decode_access(uint64_t data_source, uint64_t weight, struct memory_access *out);
