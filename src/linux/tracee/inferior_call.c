#include "linux/tracee/inferior_call.h"

#include "arch/inferior_call.h"
#include "arch/ptrace.h"
#include "asm/breakpoint.h"
#include "linux/tracee/events.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

/* The kernel resets the handler of a fault that is blocked, so those are never held. */
#define ALL_BUT_FAULTS (~FAULT_SIGNALS | SIGNAL_BIT(SIGSYS))

/* There is one at a time. */
static struct ongoing_call {
    struct tracee *tracee;
    uint64_t mask;
    pid_t child;         /* that it has started */
    bool passed_a_pause; /* which may have been job control, or one that the tracer asked for */
} ongoing;

static pid_t live_helper;

/* Of an inferior call that has no recovery code to put it back. */
static volatile struct held_mask {
    pid_t tid;
    uint64_t own, held;
} private_record, *held_mask = &private_record;

void tracee_share_held_mask(void)
{
    void *shared = proc_share_with_children(sizeof *held_mask);

    if (shared)
        held_mask = shared;
}

/* The thread may have set another since. */
void tracee_restore_held_mask(const struct tracee *tracee)
{
    const uint64_t never_blocked = SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP);
    struct error ignored; /* it has been killed */
    uint64_t mask = 0;

    if (tracee->tid == held_mask->tid && tracee_mask(tracee, &mask, &ignored) &&
        (mask | never_blocked) == held_mask->held)
        tracee_set_mask(tracee, held_mask->own, &ignored);
}

bool tracee_is_own_stop(const siginfo_t *info)
{
    return info->si_signo == SIGURG &&
           (info->si_code == SI_QUEUE ? info->si_errno == AGENT_STOP_MARK
                                      : info->si_code == SI_USER && !info->si_pid);
}

static bool check_registers(bool ok, struct error *err)
{
    return ok ||
           error_from_errno(err, "cannot use the registers of thread %d", ongoing.tracee->tid);
}

static bool read_registers(cpu_registers *regs, struct error *err)
{
    return check_registers(arch_read_registers(ongoing.tracee->tid, regs), err);
}

/* Should it fail, only a thread whose tracer dies in this inferior call is the worse for it. */
static void write_recovery_record(void)
{
    struct tracee resumed = *ongoing.tracee;

    tracee_restart_now(&resumed);

    struct iovec parts[] = {{&resumed.regs, sizeof resumed.regs},
                            {&ongoing.mask, sizeof ongoing.mask}};
    (void)!pwritev(resumed.recovery.memory_fd, parts, COUNT_OF(parts),
                   (off_t)resumed.recovery.record);
}

/* `regs` may be NULL. They go in before the mask, and come out after it, so that recovery restores
 * both. */
static bool begin_call(struct tracee *tracee, uint64_t held, cpu_registers *regs, struct error *err)
{
    ongoing = (struct ongoing_call){0};
    if (!tracee_mask(tracee, &ongoing.mask, err))
        return false;
    ongoing.tracee = tracee;
    tracee->ran_inferior_call = tracee->regs_changed = true;
    if (regs && tracee->recovery.gadget)
        write_recovery_record();
    held_mask->own = ongoing.mask;
    held_mask->held = held;
    held_mask->tid = regs ? 0 : tracee->tid;
    if (regs) {
        tracee->holds_inferior_call_regs = true;
        arch_prepare_inferior_call(regs);
    }
    return check_registers(!regs || arch_write_registers(tracee->tid, regs), err) &&
           tracee_set_mask(tracee, held, err);
}

/* Passes `ok` through, keeping the first error. */
static bool end_call(bool ok, struct error *err)
{
    struct tracee *tracee = ongoing.tracee;
    struct error later;

    ongoing.tracee = NULL;
    if (!tracee || (!ok && err->number == ESRCH))
        return ok;
    /* At once, since we may die at any time, and the next call takes the recovery record. */
    if (!tracee_set_mask(tracee, ongoing.mask, ok ? err : &later) ||
        (tracee->holds_inferior_call_regs && !tracee_flush(tracee, ok ? err : &later)))
        return false;
    held_mask->tid = 0;
    /* The kernel restarts a system call only on the way out of its signal code. A pause leads
     * there, and also reports a suspension again. */
    if (ongoing.passed_a_pause || tracee_may_restart(tracee))
        return tracee_interrupt(tracee, ok ? err : &later) && ok;
    return ok;
}

void tracee_abandon_inferior_call(void)
{
    struct error ignored; /* there is nothing else to try */

    end_call(true, &ignored);
    if (live_helper)
        tracee_kill_and_wait(live_helper, &ignored);
}

static bool step(int how, int signal, struct tracee_event *event, struct error *err)
{
    pid_t tid = ongoing.tracee->tid;

    if (ptrace(how, tid, NULL, (long)signal) != 0)
        return error_from_errno(err, "cannot resume thread %d", tid);
    return tracee_wait_for_stop(tid, how == PTRACE_SYSCALL, event, err);
}

/* Runs to the next stop that is not job control's. SIGSTOP cannot be held, so it is let through,
 * and takes effect when the inferior call is over. */
static bool advance(int how, struct tracee_event *event, struct error *err)
{
    for (int signal = 0; step(how, signal, event, err);) {
        signal = event->kind == TRACEE_SIGNAL && event->signal == SIGSTOP ? SIGSTOP : 0;
        if (!signal && event->kind != TRACEE_PAUSED && event->kind != TRACEE_SUSPENDED)
            return true;
        ongoing.passed_a_pause = true;
    }
    return false;
}

static bool advance_to_system_call_stop(struct error *err)
{
    struct tracee_event event = {0};

    if (!advance(PTRACE_SYSCALL, &event, err))
        return false;
    if (event.kind == TRACEE_CLONED &&
        !(tracee_other_tid(event.tid, &ongoing.child, err) && advance(PTRACE_SYSCALL, &event, err)))
        return false;
    return event.kind == TRACEE_SYSCALL ||
           error_set(err, "thread %d got signal %d in a system call made for fnstat", event.tid,
                     event.signal);
}

/* System call stops need no breakpoint, so the program's SIGTRAP is not disturbed. */
bool tracee_make_system_call(struct tracee *tracee, uint64_t gadget, long number,
                             const uint64_t args[6], int64_t *result, struct error *err)
{
    struct system_call call = {.number = (uint64_t)number};
    cpu_registers regs = tracee->regs;

    memcpy(call.args, args, sizeof call.args);
    regs_set_pc(&regs, tracee->recovery.gadget ? tracee->recovery.gadget : gadget);
    system_call_set_next(&regs, call);

    bool is_suspended = tracee_suspend_filter(tracee->tid, true);
    bool entered = begin_call(tracee, UINT64_MAX, &regs, err) && advance_to_system_call_stop(err);
    bool ok = entered && advance_to_system_call_stop(err) && read_registers(&regs, err);
    if (is_suspended && !tracee_suspend_filter(tracee->tid, false) && ok)
        ok = error_from_errno(err, "cannot restore the seccomp filter of thread %d", tracee->tid);
    *result = (int64_t)regs_result(&regs);
    return end_call(ok, err);
}

/* The kernel queues a signal again if it is blocked when the tracer passes it on. */
static bool queue_again(int signal, struct error *err)
{
    struct tracee_event event;

    ongoing.passed_a_pause = true;
    return tracee_set_mask(ongoing.tracee, UINT64_MAX, err) &&
           tracee_interrupt(ongoing.tracee, err) && step(PTRACE_CONT, signal, &event, err);
}

bool tracee_postpone_signal(struct tracee *tracee, int signal, struct error *err)
{
    return end_call(begin_call(tracee, UINT64_MAX, NULL, err) && queue_again(signal, err), err);
}

static bool run_to_trap(struct inferior_call *call, struct error *err)
{
    struct tracee_event event = {0};
    siginfo_t info;

    if (call->before)
        call->before(call->context);
    if (!advance(PTRACE_CONT, &event, err) || !read_registers(&call->regs, err) ||
        !tracee_signal_info(ongoing.tracee, &info, err))
        return false;
    call->seen_ns = event.seen_ns;
    call->arrived = arch_is_breakpoint_signal(&info) || tracee_is_own_stop(&info);

    bool was_sent = !call->arrived && event.kind == TRACEE_SIGNAL && info.si_code <= 0;
    return !was_sent || queue_again(event.signal, err);
}

bool tracee_run_to_trap(struct tracee *tracee, struct inferior_call *call, struct error *err)
{
    struct iovec vectors = {0};
    bool ok = begin_call(tracee, ALL_BUT_FAULTS, &call->regs, err) &&
              check_registers(
                  !call->keep_vectors || arch_read_vector_registers(tracee->tid, &vectors), err) &&
              run_to_trap(call, err) &&
              check_registers(
                  !call->keep_vectors || arch_write_vector_registers(tracee->tid, &vectors), err);

    free(vectors.iov_base);
    return end_call(ok, err);
}

bool tracee_finish_exec(struct tracee *tracee, struct error *err)
{
    bool ok = begin_call(tracee, UINT64_MAX, NULL, err) && advance_to_system_call_stop(err) &&
              tracee_load(tracee, err);

    return end_call(ok, err);
}

static bool advance_past_sent_signals(int how, siginfo_t *info, uint64_t *dropped,
                                      struct error *err)
{
    struct tracee *tracee = ongoing.tracee;
    struct tracee_event event = {0};
    uint64_t pc = tracee_pc(tracee);

    for (;;) {
        if (!advance(how, &event, err) || !tracee_signal_info(tracee, info, err) ||
            !tracee_load(tracee, err))
            return false;
        if (tracee_is_own_stop(info)) /* so that end_call asks for no pause */
            regs_set_system_call(&tracee->regs, NO_SYSTEM_CALL);
        if (event.signal <= 0 || tracee_is_own_stop(info) ||
            (info->si_code > 0 && event.signal != SIGURG))
            return true;
        *dropped |= SIGNAL_BIT(event.signal);
        /* The trap that we wait for may have been merged with it. */
        if (event.signal == SIGTRAP && tracee_pc(tracee) != pc)
            return true;
    }
}

bool tracee_advance(struct tracee *tracee, bool single_step, siginfo_t *info, uint64_t *dropped,
                    struct error *err)
{
    bool ok = tracee_flush(tracee, err) && begin_call(tracee, ALL_BUT_FAULTS, NULL, err) &&
              advance_past_sent_signals(single_step ? PTRACE_SINGLESTEP : PTRACE_CONT, info,
                                        dropped, err);

    return end_call(ok, err);
}

/* It has no exit signal, so the program's own wait does not see it. */
bool tracee_start_helper(struct tracee *tracee, uint64_t gadget, struct tracee_helper *helper,
                         struct error *err)
{
    struct tracee_event event;
    int64_t result = 0;
    bool ok = tracee_make_system_call(
        tracee, gadget, SYS_clone, (uint64_t[6]){CLONE_VM, [5] = AGENT_HELPER_MARK}, &result, err);

    *helper = (struct tracee_helper){.tracee = {.tid = ongoing.child, .recovery = tracee->recovery},
                                     .inner_pid = (uint64_t)result};
    live_helper = ongoing.child;
    if (ok && !ongoing.child) {
        errno = (int)-result;
        return error_from_errno(err, "thread %d cannot start a process", tracee->tid);
    }
    return ok && tracee_wait_for_first_stop(helper->tracee.tid, &event, err) &&
           tracee_load(&helper->tracee, err);
}

bool tracee_kill_if_helper(pid_t tid)
{
    cpu_registers regs;

    if (!arch_read_registers(tid, &regs))
        return false;

    struct system_call call = system_call_current(&regs);
    return call.number == SYS_clone && call.args[0] == CLONE_VM &&
           call.args[5] == AGENT_HELPER_MARK && kill(tid, SIGKILL) == 0;
}

bool tracee_end_helper(struct tracee *tracee, uint64_t gadget, struct tracee_helper *helper,
                       struct error *err)
{
    uint64_t args[6] = {helper->inner_pid, 0, (uint32_t)__WCLONE | WNOHANG};
    int64_t result = 0;

    live_helper = 0;
    if (!helper->tracee.tid)
        return true;
    /* If the program has reaped it with __WALL, there is nothing left to do. */
    return tracee_kill_and_wait(helper->tracee.tid, err) &&
           tracee_make_system_call(tracee, gadget, SYS_wait4, args, &result, err);
}
