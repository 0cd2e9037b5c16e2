/* Reading ledgers, and the records of calls, out of memory that the target can write. */
#pragma once

#include "state.h"

/* Reports the calls that the agent has recorded since the last time. */
bool shared_ledger_drain(struct thread *thread, struct error *err);
/* Copies the ledger of a thread that is ending into an empty one, and ends its calls. */
bool shared_ledger_finish(struct thread *thread, struct ledger *ledger, struct error *err);
