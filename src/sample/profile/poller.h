/* Resident memory and CPU frequency, read at intervals by a thread of their own. */
#pragma once

#include "model/profile.h"
#include "sample/events/record.h"
#include "tables.h"

struct poller;

/* Says in the profile what cannot be had. Nothing is read until poller_start. */
struct poller *poller_new(struct profile *profile, bool no_rss) __attribute__((returns_nonnull));
bool poller_start(struct poller *poller, uint64_t origin_ns, struct error *err);
/* `parent` is 0 unless the two may share their memory. Watching again replaces it. */
void poller_watch(struct poller *poller, pid_t pid, pid_t parent);
void poller_forget(struct poller *poller, pid_t pid);
/* Learns of new processes, and of the CPUs in use, without waiting for the records' turn. */
void poller_preview(struct poller *poller, const struct record *record);
/* Stops the thread, and fills in the profile's readings up to its duration. */
void poller_finish(struct poller *poller, uint64_t kernels_peak, struct tables *notes);
/* Takes NULL. */
void poller_free(struct poller *poller);
