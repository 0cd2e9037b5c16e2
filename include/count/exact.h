/* The exact engine: instructions and branches, counted in software.
 *
 * While a thread is in a region it runs from a translated copy of its code, to which a tool has
 * added the counting. Outside regions it runs natively. The stack holds only original addresses.
 * The patcher and the agent are the same as under the jump engine. */
#pragma once

#include "count/engine.h"

/* Makes it the run's faster engine. */
bool exact_offer(struct run *run, struct error *err);
