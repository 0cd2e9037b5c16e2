/* Who reads a thread's counters.
 *
 * At first the thread stops at each probe, and we read them as the trap engine does. That costs
 * nothing between probes. Once it probes more often than that is worth, it gets mapped counters and
 * reads them itself. Those make each page fault or tracepoint dearer, so we take the reading back
 * from a thread that has many of those and few probes. */
#pragma once

#include "state.h"

/* At ASK_BEGIN_INTERVAL. */
bool reading_mode_choose(struct thread *thread, struct error *err);
void reading_mode_note_events(struct thread *thread, const uint64_t *gains);
bool reading_mode_take_over(struct thread *thread, struct error *err);
bool reading_mode_end(struct thread *thread, struct error *err);
