#include "hooks.h"

#include <linux/sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/ucontext.h>

enum { TRAP = 1 << (SIGTRAP - 1), MASK_IN_ACTION = 24 };

/* Once a handler may have changed the mask, the tracer must hook the end of each. */
static bool set_blocks_trap(struct agent_thread_state *state, bool blocks)
{
    if (blocks != state->exchange.blocks_trap && state->updates.has_run_handler &&
        !state->updates.has_sigreturn_hook)
        return true;
    state->exchange.blocks_trap = blocks;
    return false;
}

static bool follow_mask(struct agent_thread_state *state, uint32_t how, uint64_t set)
{
    if (!set || how > SIG_SETMASK)
        return false;

    bool has_trap = agent_peek(set) & TRAP;
    return (how == SIG_SETMASK || has_trap) &&
           set_blocks_trap(state, how != SIG_UNBLOCK && has_trap);
}

static bool action_bears_on_trap(const struct agent_thread_state *state, uint32_t signal,
                                 uint64_t action)
{
    return action &&
           (signal == SIGTRAP || (state->updates.handlers_blocking_trap >> (signal - 1) % 64 & 1) ||
            (agent_peek(action + MASK_IN_ACTION) & TRAP));
}

static bool handles_sigurg(const struct agent_thread_state *state, uint32_t signal, uint64_t action)
{
    return signal == SIGURG && state->arch.stops_by_signal && action &&
           agent_peek(action) > (uintptr_t)SIG_IGN;
}

static bool may_hold_code(const struct agent_thread_state *state, uint64_t start, uint64_t size)
{
    for (size_t i = 0; i < AGENT_CODE_SPANS; i++)
        if (start < state->updates.code[i].end && state->updates.code[i].start < start + size)
            return true;
    return false;
}

static bool tracer_must_see(struct agent_thread_state *state, const uint64_t *registers,
                            bool is_function)
{
    uint32_t number = (uint32_t)registers[arch_call_operand(is_function, 0)];
    uint64_t first = registers[arch_call_operand(is_function, 1)];
    uint64_t second = registers[arch_call_operand(is_function, 2)];
    bool has_set_size = registers[arch_call_operand(is_function, 4)] == sizeof(uint64_t);

    switch (number) {
    case SYS_rt_sigprocmask:
        return has_set_size && follow_mask(state, (uint32_t)first, second);
    case SYS_rt_sigaction:
        return has_set_size && (action_bears_on_trap(state, (uint32_t)first, second) ||
                                handles_sigurg(state, (uint32_t)first, second));
    case SYS_rt_sigreturn:
        state->exchange.blocks_trap =
            (agent_peek(registers[ARCH_SP] + offsetof(ucontext_t, uc_sigmask)) & TRAP) != 0;
        return false;
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        return (registers[arch_call_operand(is_function, 3)] & PROT_WRITE) &&
               may_hold_code(state, first, second);
    case SYS_clone:
        return first & CLONE_UNTRACED;
    case SYS_ptrace:
        return first == PTRACE_TRACEME || first == PTRACE_ATTACH || first == PTRACE_SEIZE;
    case SYS_prctl:
    case SYS_seccomp:
        return agent_call_may_filter(number, first);
    default:
        return false;
    }
}

void agent_take_hook(struct agent_thread_state *state, const uint64_t *registers,
                     const struct agent_step *step)
{
    if (step->variant == AGENT_HOOK_ALWAYS ||
        tracer_must_see(state, registers, step->variant == AGENT_HOOK_SYSCALL_FUNCTION))
        agent_ask(ASK_HOOK, step->address, 0);
}
