/* The agent's code, built apart and embedded here. */
#include "count/agent.h"
#include "linux/tracee/inferior_call.h"

__asm__(".section .rodata\n"
        ".balign 16\n"
        ".globl agent_code, agent_code_end\n"
        "agent_code: .incbin \"" AGENT_CODE_FILE "\"\n"
        "agent_code_end:\n"
        ".text\n");

_Static_assert(offsetof(struct agent_thread_state, saved_sp) == AGENT_SAVED_SP &&
                   offsetof(struct agent_thread_state, stack_top) == AGENT_STACK_TOP &&
                   offsetof(struct agent_thread_state, entry) == AGENT_ENTRY &&
                   offsetof(struct agent_thread_state, stops_at_exit) == AGENT_STOPS_AT_EXIT &&
                   offsetof(struct agent_thread_state, self) == AGENT_SELF &&
                   offsetof(struct agent_thread_state, tracer) == AGENT_TRACER &&
                   offsetof(struct agent_thread_state, stops_by_signal) == AGENT_STOPS_BY_SIGNAL,
               "the assembly finds these by number");
_Static_assert(AGENT_STOP_MARK == TRACEE_STOP_MARK && AGENT_HELPER_MARK == TRACEE_HELPER_MARK,
               "the assembly cannot include tracee.h");
