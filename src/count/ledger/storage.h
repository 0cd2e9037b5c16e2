/* A ledger's memory, which another process may read at any moment. */
#pragma once

#include "count/ledger.h"

/* A thread can be killed between any two instructions, and its ledger is read afterwards. This
 * store comes after all those before it, and before all those after it.
 *
 * An action takes effect with the store that links or unlinks its frame. What comes before that may
 * be done twice, and a call that is yet to be counted shows in the frame's `calls_after`. */
#define PUBLISH(place, value)                                                                      \
    (__atomic_store_n(&(place), value, __ATOMIC_RELEASE), __atomic_signal_fence(__ATOMIC_SEQ_CST))

/* NULL marks the ledger as out of memory. */
static inline void *ledger_allocate(struct ledger *ledger, size_t size)
{
    void *memory = ledger->callbacks->allocate(ledger, size);

    if (!memory)
        ledger->fault = LEDGER_OUT_OF_MEMORY;
    return memory;
}
