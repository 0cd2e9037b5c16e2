/* The stacks of waiting threads, without privilege and without stopping them. /proc says where a
 * sleeper's stack is, and that stays still for as long as the switch records show it asleep.
 * A thread of its own reads them, so that none is missed while debug data is being loaded. */
#pragma once

#include "sample/events/record.h"

struct sleepers;

/* With `only_long_waits`, a tracepoint has the stacks of the others. */
struct sleepers *sleepers_new(bool only_long_waits) __attribute__((returns_nonnull));
bool sleepers_start(struct sleepers *sleepers, struct error *err);
/* For a thread that may have been asleep since before the first record. */
void sleepers_watch(struct sleepers *sleepers, pid_t pid, pid_t tid);
/* Learns who has left a CPU, without waiting for the records' turn. */
void sleepers_preview(struct sleepers *sleepers, const struct record *record);
/* Appends a RECORD_SLEEPER for each stack that has been read. */
void sleepers_take(struct sleepers *sleepers, record_list *out);
/* No stack is added after it. Call it before the switch records end; it does not wait. */
void sleepers_stop(struct sleepers *sleepers);
/* Ends the thread. Says why no stack could be read, or NULL if one was or none was refused. */
const char *sleepers_refusal(struct sleepers *sleepers);
/* Takes NULL. */
void sleepers_free(struct sleepers *sleepers);
