/* The jump engine: each probe is a jump to the agent, which keeps the thread's ledger in memory
 * that it shares with us. A call costs tens of nanoseconds, and no stop.
 *
 * A site that cannot take a jump keeps a breakpoint, which leads to the same agent. */
#ifndef FNSTAT_COUNT_JUMP_H
#define FNSTAT_COUNT_JUMP_H

#include "count/agent.h"
#include "count/engine.h"

/* Makes it the run's faster engine. False, with the reason, if this machine or these events rule
 * it out. */
bool jump_offer(struct run *run, struct error *why);

/* ---- For an engine that keeps the agent and puts the probes elsewhere ---- */

extern const struct engine jump_engine;

typedef ARRAY(struct agent_step) step_list;

/* Appends what the agent must do for the site's probes of one moment. */
void jump_list_steps(const struct program *program, const struct site *site,
                     enum probe_moment moment, step_list *steps);
/* Appends a call of the agent, for the instruction at `source`. */
void jump_emit_steps(struct code_buffer *copy, uint64_t source, step_list *steps);
/* Appends a jump that is taken once we have died or the gs base is not ours, and returns its 32-bit
 * field. */
uint64_t jump_emit_check(struct code_buffer *copy, const struct program *program,
                         const struct site *site);
/* Makes it safe to send a thread to the address: if a jump covers it, every site under that jump
 * gets a breakpoint instead. */
bool jump_demote(struct thread *via, uint64_t address, struct error *err);
/* Loads rax and rcx from where translated code saves them in the thread's block. */
void jump_restore_borrowed(struct thread *thread);

#endif
