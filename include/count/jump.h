/* The jump engine: each probe is a jump to the agent, which keeps the thread's ledger in memory
 * that it shares with us. A call costs tens of nanoseconds, and no stop.
 *
 * A site that cannot take a jump keeps a breakpoint, which leads to the same agent. */
#pragma once

#include "count/engine.h"

/* Makes it the run's faster engine. False, with the reason, if this machine or these events rule
 * it out. */
bool jump_offer(struct run *run, struct error *why);
