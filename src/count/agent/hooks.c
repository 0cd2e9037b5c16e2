/* What the agent does at a hook. Most system calls that are hooked need no stop.
 *
 * No interval ends here, so the few nanoseconds stay in the times, beside the system call's own. */
#include "private.h"

#include <linux/sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>

enum { TRAP = 1 << (SIGTRAP - 1), MASK_IN_ACTION = 24 };

/* Once a handler may have changed the mask, the tracer must hook the end of each. */
static bool set_blocks_trap(struct agent_thread_state *block, bool blocks)
{
    if (blocks != block->blocks_trap && block->has_run_handler && !block->has_sigreturn_hook)
        return true;
    block->blocks_trap = blocks;
    return false;
}

static bool follow_mask(struct agent_thread_state *block, uint32_t how, uint64_t set)
{
    if (!set || how > SIG_SETMASK)
        return false;

    bool has_trap = agent_peek(set) & TRAP;
    return (how == SIG_SETMASK || has_trap) &&
           set_blocks_trap(block, how != SIG_UNBLOCK && has_trap);
}

static bool action_bears_on_trap(const struct agent_thread_state *block, uint32_t signal,
                                 uint64_t action)
{
    return action &&
           (signal == SIGTRAP || (block->handlers_blocking_trap >> (signal - 1) % 64 & 1) ||
            (agent_peek(action + MASK_IN_ACTION) & TRAP));
}

static bool handles_sigurg(const struct agent_thread_state *block, uint32_t signal, uint64_t action)
{
    return signal == SIGURG && block->stops_by_signal && action &&
           agent_peek(action) > (uintptr_t)SIG_IGN;
}

static bool may_hold_code(const struct agent_thread_state *block, uint64_t start, uint64_t size)
{
    for (size_t i = 0; i < AGENT_CODE_SPANS; i++)
        if (start < block->code[i].end && block->code[i].start < start + size)
            return true;
    return false;
}

static bool tracer_must_see(struct agent_thread_state *block, const uint64_t *registers,
                            bool is_function)
{
    uint32_t number = (uint32_t)registers[is_function ? SAVED_RDI : SAVED_RAX];
    uint64_t first = registers[is_function ? SAVED_RSI : SAVED_RDI];
    uint64_t second = registers[is_function ? SAVED_RDX : SAVED_RSI];
    bool has_set_size = registers[is_function ? SAVED_R8 : SAVED_R10] == sizeof(uint64_t);

    switch (number) {
    case SYS_rt_sigprocmask:
        return has_set_size && follow_mask(block, (uint32_t)first, second);
    case SYS_rt_sigaction:
        return has_set_size && (action_bears_on_trap(block, (uint32_t)first, second) ||
                                handles_sigurg(block, (uint32_t)first, second));
    case SYS_rt_sigreturn:
        block->blocks_trap =
            (agent_peek(registers[SAVED_RSP] + offsetof(ucontext_t, uc_sigmask)) & TRAP) != 0;
        return false;
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        return (registers[is_function ? SAVED_RCX : SAVED_RDX] & PROT_WRITE) &&
               may_hold_code(block, first, second);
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

RARE void agent_take_hook(struct agent_thread_state *block, const uint64_t *registers,
                          const struct agent_step *step)
{
    if (step->op == AGENT_HOOK ||
        tracer_must_see(block, registers, step->op == AGENT_HOOK_SYSCALL_FUNCTION))
        agent_ask(ASK_HOOK, (uint64_t)step->piece << 32 | step->region, 0);
}
