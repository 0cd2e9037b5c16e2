/* What a ledger needs from its surroundings, inside the target. */
#ifndef FNSTAT_COUNT_AGENT_LEDGER_CALLBACKS_H
#define FNSTAT_COUNT_AGENT_LEDGER_CALLBACKS_H

#include "count/agent.h"

__attribute__((noinline, cold)) void agent_get_ready(struct agent_thread_state *state);

#endif
