/* The exact engine: instructions and branches, counted in software.
 *
 * While a thread is in a region it runs from a translated copy of its code, which counts a block at
 * a time. Outside regions it runs natively. The stack holds only original addresses. The probes,
 * the agent and the ledger are the jump engine's. */
#ifndef FNSTAT_COUNT_EXACT_H
#define FNSTAT_COUNT_EXACT_H

#include "count/engine.h"

/* Makes it the run's faster engine. */
bool exact_offer(struct run *run, struct error *err);

#endif
