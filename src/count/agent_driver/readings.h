/* Keeping our stops out of a thread's readings, by the adjustments of its reader. */
#pragma once

#include "state.h"

void readings_start(struct thread *thread);
bool readings_stopped(struct thread *thread, uint64_t seen_ns, struct error *err);
bool readings_resuming(struct thread *thread, struct error *err);
bool readings_lose_clock(struct thread *thread, struct error *err);
/* While we read the counters. The agent has timed the interval itself by its end. */
void readings_begin_interval(struct thread *thread);
void readings_end_interval(struct thread *thread, uint64_t wall_ns);
/* What the thread has gained since the agent last marked the reader. */
void readings_last_interval(struct thread *thread, uint64_t *gains);
/* The same for a thread that is off its CPU, and will go on. */
void readings_peek(const struct thread *thread, uint64_t *gains);
