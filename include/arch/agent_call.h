/* The code with which a stub calls the agent, and the registers of a thread that stops there.
 *
 * A check comes first: that the tracer is alive, and that the thread's state is where it was. */
#pragma once

#include "arch/agent.h"
#include "arch/emit.h"

/* Both are for the instruction at `source`. A check has one PC map entry, at its start. This
 * returns, for arch_aim, the field of the jump that is taken if it fails. */
uint64_t arch_emit_check(struct code_buffer *copy, uint64_t source, uint64_t tracer,
                         bool may_have_red_zone);
/* Returns the address of its copy of the steps. */
uint64_t arch_emit_agent_call(struct code_buffer *copy, uint64_t source, const void *steps,
                              size_t size);
bool arch_is_check(const uint8_t head[ARCH_CHECK_HEAD_BYTES]);
/* Whether a thread that is this far from a check's start will call the agent, unless it faults. */
bool arch_check_goes_on(uint64_t offset);

enum arch_fault {
    ARCH_FAULT_UNKNOWN, /* the registers are as they were; after any other, the thread can go on */
    ARCH_FAULT_HARMLESS,
    ARCH_FAULT_NO_STATE,  /* the check has failed */
    ARCH_FAULT_ALIGNMENT, /* the program's alignment checks are now off */
    ARCH_FAULT_NO_TICKS,  /* the thread may not read them, so we have */
};

/* Gets a thread past a fault in the check, or the agent, that starts at the address. */
enum arch_fault arch_pass_check_fault(cpu_registers *regs, uint64_t check,
                                      const uint8_t head[ARCH_CHECK_HEAD_BYTES]);
enum arch_fault arch_pass_agent_fault(cpu_registers *regs, uint64_t agent, int signal);

/* The arguments of agent_ask. The answer is the result of a function. */
struct arch_request {
    uint32_t kind;
    uint64_t first, second;
};

struct arch_request arch_agent_request(const cpu_registers *regs);

/* What the entry has saved. `top` is our own address for the top of the agent's stack. */
uint64_t arch_agent_return_address(const void *top);
void arch_agent_restore(cpu_registers *regs, const void *top, bool checks_alignment);
/* Where the stub goes on once that is done, by the code at the return address. */
uint64_t arch_agent_call_end(uint64_t return_address, const uint8_t code[ARCH_JUMP_BYTES]);
void arch_restore_borrowed(cpu_registers *regs, const struct arch_thread_state *state);

/* Whether the kernel finds the ticks steady, and in step on all CPUs. */
bool arch_ticks_are_steady(void);
bool arch_may_read_ticks(void);
