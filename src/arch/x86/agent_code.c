/* The agent's code, built apart and embedded here. */
#include "arch/agent.h"

#include <stddef.h>

__asm__(".section .rodata\n"
        ".balign 16\n"
        ".globl agent_code, agent_code_end\n"
        "agent_code: .incbin \"" AGENT_CODE_FILE "\"\n"
        "agent_code_end:\n"
        ".text\n");

#define IS_AT(member, offset) (offsetof(struct arch_thread_state, member) == X86_STATE_##offset)

_Static_assert(IS_AT(saved_sp, SAVED_SP) && IS_AT(stack_top, STACK_TOP) && IS_AT(entry, ENTRY) &&
                   IS_AT(stops_at_exit, STOPS_AT_EXIT) && IS_AT(self, SELF) &&
                   IS_AT(tracer, TRACER) && IS_AT(stops_by_signal, STOPS_BY_SIGNAL),
               "the assembly finds these by number");
