/* What a ledger needs from its surroundings, inside the target. */
#pragma once

#include "count/agent.h"

__attribute__((noinline, cold)) void agent_get_ready(struct agent_thread_state *state);
