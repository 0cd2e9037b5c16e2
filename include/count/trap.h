/* The trap engine: a breakpoint at each probe, with the counters and the ledger in the tracer.
 *
 * A call costs two stops. The displaced instruction runs from a copy, so no thread slips past. */
#pragma once

#include "count/engine.h"

extern const struct engine trap_engine;
