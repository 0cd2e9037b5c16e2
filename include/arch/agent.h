/* The agent's assembly, as the agent and the tracer see it. It needs no libc.
 *
 * A stub switches to the agent's own stack and calls the entry, which saves the program's registers
 * and calls agent_probe with the steps that follow the call. */
#pragma once

#include "asm/agent.h"

#define AGENT_STEP_ALIGNMENT 4
#define AGENT_ASK_EXIT 0
/* The si_errno of the SIGURG that the agent sends to its own thread. */
#define AGENT_STOP_MARK 0x666e7374
/* In a register of the tracer's helper process: an argument that clone does not read. */
#define AGENT_HELPER_MARK 0x7265706c65686e66

#ifndef __ASSEMBLER__

enum { AGENT_MAGIC = 0x666e7374 };

/* The start of a thread's state, to which a register points. Stubs and the assembly use it. */
struct arch_thread_state {
    uint64_t saved_sp;           /* the program's, while the agent runs */
    uint64_t stack_top, entry;   /* the agent's */
    volatile bool stops_at_exit; /* as the tracer wants the thread out of the agent */
    uint64_t self;
    uint64_t tracer;               /* the address of its thread id, which is cleared as it dies */
    volatile bool stops_by_signal; /* or else by a breakpoint */
    uint64_t borrowed[ARCH_BORROWED_REGISTERS]; /* where translated code saves them */
    uint32_t magic;
};

/* ---- For the agent ---- */

#pragma GCC visibility push(hidden)
/* Stops the thread until the tracer has answered. The answer is 0 if the tracer has died. */
uint64_t agent_ask(uint32_t request, uint64_t first, uint64_t second);
/* A word of the program's, or one at an offset from its thread pointer; 0 if that faults. */
uint64_t agent_peek(uint64_t address);
uint64_t agent_peek_thread(int64_t offset);
/* Calls the entry as a stub would, with no steps. */
void agent_empty_probe(void);
#pragma GCC visibility pop

/* ---- For the tracer ---- */

/* The whole agent, to be copied into a target. It runs at any address. */
extern const uint8_t agent_code[], agent_code_end[];

/* It begins with this, which gives offsets in it. */
struct agent_header {
    uint32_t entry;
    uint32_t leave, exit; /* from the first to the second, it only restores the registers */
    uint32_t signalled, unblocked; /* the two places where a request's signal can arrive */
    uint32_t ask;                  /* the breakpoint of a request */
    uint32_t answered;
    uint32_t empty_stop; /* stops as a request does, for an empty interval */
    uint32_t inferior_call, inferior_call_record; /* see struct tracee_recovery */
    uint32_t peek;
};

static inline const struct agent_header *agent_header(void)
{
    return (const struct agent_header *)agent_code;
}

#endif
