/* Keeping the program's signals as it set them.
 *
 * To deliver a breakpoint while SIGTRAP is blocked or ignored, the kernel unblocks it and resets
 * its handler, before the tracer sees anything. So we follow what the program asks for, and put it
 * back after each breakpoint. Under the jump engine the agent follows the mask, and shows us only
 * the actions that bear on SIGTRAP. */
#include "count/engine/private.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>

enum { DEFAULT_ACTION = 0, IGNORE = 1 };

#define TRAP SIGNAL_BIT(SIGTRAP)

bool signals_trap_is_blocked(const struct thread *thread)
{
    return *thread->trap_blocked;
}

void signals_share_trap_blocked(struct thread *thread, volatile uint8_t *place)
{
    bool blocked = *thread->trap_blocked;

    thread->trap_blocked = place ? place : &thread->own_trap_blocked;
    *thread->trap_blocked = blocked;
}

uint64_t signals_whose_handlers_block_trap(const struct process *process)
{
    uint64_t signals = 0;

    for (int signal = 1; signal < NSIG; signal++)
        signals |= process->actions[signal].mask & TRAP ? SIGNAL_BIT(signal) : 0;
    return signals;
}

bool signals_learn_mask(struct thread *thread, struct error *err)
{
    uint64_t mask = 0;

    if (!tracee_mask(&thread->tracee, &mask, err))
        return false;
    *thread->trap_blocked = (mask & TRAP) != 0;
    return true;
}

static bool exchange_action(struct thread *thread, int signal, bool set, struct error *err)
{
    struct signal_action *action = &thread->process->actions[signal];
    uint64_t args[6] = {(uint64_t)signal, 0, 0, sizeof action->mask};

    return space_system_call_with(program_of(thread)->space, &thread->tracee, SYS_rt_sigaction,
                                  args, set ? 1 : 2, action, sizeof *action, NULL, err);
}

bool signals_learn_actions(struct thread *thread, struct error *err)
{
    uint64_t ignored = proc_status_signals(thread->tracee.tid, "SigIgn"),
             caught = proc_status_signals(thread->tracee.tid, "SigCgt");

    if (!run_has_probes(program_of(thread)->run))
        return true; /* there will be no breakpoints */
    for (int signal = 1; signal < NSIG; signal++) {
        thread->process->actions[signal] = (struct signal_action){
            .handler = ignored & SIGNAL_BIT(signal) ? IGNORE : DEFAULT_ACTION};
        if ((caught & SIGNAL_BIT(signal)) && !exchange_action(thread, signal, false, err))
            return false;
    }
    return true;
}

bool signals_trap_is_ignored(const struct thread *thread)
{
    return thread->process->actions[SIGTRAP].handler == IGNORE;
}

bool signals_repair_if_ignored(struct thread *thread, struct error *err)
{
    return !signals_trap_is_ignored(thread) || exchange_action(thread, SIGTRAP, true, err);
}

bool signals_repair(struct thread *thread, struct error *err)
{
    uint64_t mask = 0;

    if (!signals_trap_is_blocked(thread))
        return signals_repair_if_ignored(thread, err);
    return tracee_mask(&thread->tracee, &mask, err) &&
           tracee_set_mask(&thread->tracee, mask | TRAP, err) &&
           (thread->process->actions[SIGTRAP].handler == DEFAULT_ACTION ||
            exchange_action(thread, SIGTRAP, true, err));
}

/* From the first time that a handler changes the mask, the end of each handler must be seen. */
static bool set_blocked(struct thread *thread, bool blocked, struct error *err)
{
    bool changes = blocked != signals_trap_is_blocked(thread);

    *thread->trap_blocked = blocked;
    return !changes || !program_of(thread)->has_run_handler ||
           program_want_hook(thread, HOOK_SIGRETURN, true, err);
}

/* A call whose arguments cannot be read will fail, and change nothing. */
bool signals_at_system_call(struct thread *thread, struct system_call call, struct error *err)
{
    const struct space *space = program_of(thread)->space;
    bool has_argument = call.args[1] && call.args[3] == sizeof(uint64_t);
    int first = (int)call.args[0];
    struct signal_action action;
    struct error unreadable;
    uint64_t set = 0;

    if (call.number == SYS_rt_sigreturn &&
        space_read(space, tracee_sp(&thread->tracee) + offsetof(ucontext_t, uc_sigmask), &set,
                   sizeof set, &unreadable))
        return set_blocked(thread, set & TRAP, err);
    if (call.number == SYS_rt_sigprocmask && has_argument && first >= 0 && first <= SIG_SETMASK &&
        space_read(space, call.args[1], &set, sizeof set, &unreadable) &&
        (first == SIG_SETMASK || (set & TRAP)))
        return set_blocked(thread, first != SIG_UNBLOCK && (set & TRAP), err);
    if (call.number == SYS_rt_sigaction && has_argument && first > 0 && first < NSIG &&
        space_read(space, call.args[1], &action, sizeof action, &unreadable))
        thread->process->actions[first] = action;
    return true;
}

/* These wait under a mask of their own, which a handler starts from, and which only /proc shows. */
static bool waits_under_another_mask(const struct thread *thread)
{
    uint64_t call = regs_system_call(&thread->tracee.regs);

    return call == SYS_rt_sigsuspend || call == SYS_ppoll || call == SYS_pselect6 ||
           call == SYS_epoll_pwait || call == SYS_epoll_pwait2;
}

/* Another thread's breakpoint may have reset the handler, and not have been seen to yet. */
static bool has_lost_trap_action(const struct thread *thread, const siginfo_t *info)
{
    bool is_own_doing = info->si_code > 0 && signals_trap_is_blocked(thread);

    return info->si_signo == SIGTRAP && !is_own_doing && thread->process->thread_count > 1 &&
           thread->process->actions[SIGTRAP].handler > IGNORE &&
           !(proc_status_signals(thread->tracee.tid, "SigCgt") & TRAP);
}

/* The action on record may be out of date if it does not bear on SIGTRAP. Where the answer would
 * change nothing, /proc is not worth reading. */
static bool may_run_handler(const struct thread *thread, int signal)
{
    const struct signal_action *action = &thread->process->actions[signal];

    if (signal == SIGTRAP || (action->mask & TRAP))
        return action->handler > IGNORE;
    return (program_of(thread)->has_run_handler && !waits_under_another_mask(thread)) ||
           (proc_status_signals(thread->tracee.tid, "SigCgt") & SIGNAL_BIT(signal));
}

bool signals_deliver(struct thread *thread, int *signal, const siginfo_t *info, struct error *err)
{
    struct signal_action *action = &thread->process->actions[*signal];

    if (has_lost_trap_action(thread, info)) {
        *signal = 0;
        return tracee_postpone_signal(&thread->tracee, SIGTRAP, err) &&
               exchange_action(thread, SIGTRAP, true, err);
    }
    if (!signals_learn_mask(thread, err))
        return false;
    if (!may_run_handler(thread, *signal))
        return true;

    bool blocked = waits_under_another_mask(thread)
                       ? proc_status_signals(thread->tracee.tid, "SigBlk") & TRAP
                       : signals_trap_is_blocked(thread);
    blocked |= (action->mask & TRAP) || (*signal == SIGTRAP && !(action->flags & SA_NODEFER));
    if (action->flags & SA_RESETHAND)
        action->handler = DEFAULT_ACTION;
    program_of(thread)->has_run_handler = true;
    return set_blocked(thread, blocked, err);
}

bool signals_repair_after_fork(struct thread *thread, struct error *err)
{
    uint64_t handler = thread->process->actions[SIGTRAP].handler;

    return handler == DEFAULT_ACTION ||
           (proc_status_signals(thread->tracee.tid, handler == IGNORE ? "SigIgn" : "SigCgt") &
            TRAP) ||
           exchange_action(thread, SIGTRAP, true, err);
}

enum signal_effect signals_effect(const struct thread *thread, int signal)
{
    uint64_t harmless = IGNORED_BY_DEFAULT | SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) |
                        SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU);

    if (proc_status_signals(thread->tracee.tid, "SigCgt") & SIGNAL_BIT(signal))
        return SIGNAL_RUNS_HANDLER;
    return (harmless | proc_status_signals(thread->tracee.tid, "SigIgn")) & SIGNAL_BIT(signal)
               ? SIGNAL_PASSES_BY
               : SIGNAL_KILLS;
}
