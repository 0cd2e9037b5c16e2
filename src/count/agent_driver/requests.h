/* Answering the agent, which stops its thread to ask. */
#pragma once

#include "state.h"

/* Gives a thread the program's registers back, and sends it on from its call of the agent. */
void requests_leave_agent(struct thread *thread);
/* Whether a thread that is leaving the agent with this stack pointer was called by a stub, not by
 * itself. */
bool requests_is_outermost(const struct thread *thread, uint64_t sp);
