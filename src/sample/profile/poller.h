/* Resident memory and CPU frequency, read at intervals by a thread of their own. */
#ifndef FNSTAT_SAMPLE_PROFILE_POLLER_H
#define FNSTAT_SAMPLE_PROFILE_POLLER_H

#include "model/profile.h"
#include "sample/events/record.h"
#include "tables.h"

struct gauges;

/* Says in the profile what cannot be had. Nothing is read until gauges_start. */
struct gauges *gauges_new(struct profile *profile, bool no_rss) __attribute__((returns_nonnull));
bool gauges_start(struct gauges *gauges, uint64_t origin_ns, struct error *err);
/* `parent` is 0 unless the two may share their memory. Watching again replaces it. */
void gauges_watch(struct gauges *gauges, pid_t pid, pid_t parent);
void gauges_forget(struct gauges *gauges, pid_t pid);
/* Learns of new processes, and of the CPUs in use, without waiting for the records' turn. */
void gauges_preview(struct gauges *gauges, const struct record *record);
/* Stops the thread, and fills in the profile's readings up to its duration. */
void gauges_finish(struct gauges *gauges, uint64_t kernels_peak, struct tables *notes);
/* Takes NULL. */
void gauges_free(struct gauges *gauges);

#endif
