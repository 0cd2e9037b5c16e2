/* What the agent does at a hook. Most system calls that are hooked need no stop.
 *
 * No interval ends here, so the few nanoseconds stay in the times, beside the system call's own. */
#pragma once

#include "count/agent.h"

__attribute__((noinline, cold)) void agent_take_hook(struct agent_thread_state *state,
                                                     const uint64_t *registers,
                                                     const struct agent_step *step);
