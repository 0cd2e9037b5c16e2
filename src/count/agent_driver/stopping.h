/* How a program stops for its tracer, and does without one that has died.
 *
 * We hold a robust futex in a page that every program has mapped, so the kernel clears our thread
 * id from it as we die, before it lets any tracee go. Each stub looks there first, and does nothing
 * more once it is clear. */
#pragma once

#include "state.h"

bool stopping_open(struct driver_run *state, const struct run *run, struct error *why);
/* For the thread's inferior calls. The agent must be in its program. */
void stopping_allow_recovery(struct thread *thread, bool allow);
/* Once for each program that is not forked. */
bool stopping_map(struct thread *via, struct error *err);
bool stopping_unmap(struct thread *via, struct error *err);
/* Tells the agent how to stop, and what it needs to know at hooks. */
void stopping_publish(const struct thread *thread);
/* At a request for which the agent has unblocked it, and then as the thread goes on. */
bool stopping_block_sigurg_again(struct thread *thread, struct error *err);
void stopping_pass_on_sigurg(struct thread *thread);
/* At a stop that is not the agent's own. */
void stopping_check_for_sigurg(struct thread *thread);
