#include "waits.h"
#include "arch/inferior_call.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/syscall.h>

/* With less of a timeout gone by, starting it again is not worth a note. */
static const uint64_t NOTICEABLE_NS = MILLISECONDS(100);

bool wait_look(struct wait *wait, const struct thread *thread)
{
    struct system_call call;
    struct timeout timeout;
    struct error why;

    if (wait->stage != WAIT_NONE)
        return false;
    if (!proc_find_thread(thread->tracee.tid, &call, &(uint64_t){0}, &why)) {
        if (why.number == EACCES ||
            why.number == EPERM) /* it is undumpable, and may be in any call */
            sleep_note(&wait->sleep, thread->tracee.tid);
        return false;
    }
    if (!blocking_is_listed(call.number))
        return false;
    if (sleep_note(&wait->sleep, thread->tracee.tid))
        wait->sleep_is_fragile = blocking_is_fragile(thread, call, &timeout);
    return wait->sleep_is_fragile;
}

bool wait_interrupt(struct wait *wait, struct thread *thread, struct error *err)
{
    wait_look(wait, thread);
    wait->is_paused_by_us = true;
    return tracee_interrupt(&thread->tracee, err);
}

/* ---- Being woken ---- */

static void put_call_back(const struct wait *wait, struct tracee *tracee)
{
    system_call_set_current(&tracee->regs, system_call_current(&wait->call));
    regs_set_result(&tracee->regs, regs_result(&wait->call));
    tracee->regs_changed = true;
}

static bool find_rest(struct wait *wait, const struct thread *thread)
{
    return blocking_rest(thread, system_call_current(&wait->call), regs_result(&wait->call),
                         &wait->rest);
}

/* Nothing else is to see that the thread has been away from the program's own instruction. */
static void come_back(struct wait *wait, struct tracee *tracee)
{
    if (!wait->continuation_pc)
        return;
    arch_leave_continuation(&tracee->regs, wait->continuation_pc, &wait->call);
    wait->continuation_pc = 0;
    tracee->regs_changed = true;
}

/* So that later stops on the way out find no call to go on with. */
static void let_result_stand(struct tracee *tracee)
{
    regs_set_system_call(&tracee->regs, NO_SYSTEM_CALL);
    tracee->regs_changed = true;
}

static bool has_failed_for_wakeup(const struct tracee *tracee)
{
    return (int64_t)regs_result(&tracee->regs) == -EINTR ||
           (regs_system_call(&tracee->regs) == SYS_io_pgetevents && tracee_may_restart(tracee));
}

static bool is_leaving_listed_call(const struct tracee *tracee)
{
    return blocking_is_listed(regs_system_call(&tracee->regs)) &&
           system_call_is_returning(&tracee->regs);
}

/* The kernel drops these as they are sent, unless the thread is traced. */
static bool is_ignored(pid_t tid, int signal)
{
    uint64_t caught = 0;

    return proc_status_number(tid, "SigCgt", 0, 16, &caught) &&
           ((proc_status_signals(tid, "SigIgn") | IGNORED_BY_DEFAULT) & ~caught &
            SIGNAL_BIT(signal));
}

/* Makes it as if the call had not been started again. False if the thread has left the place, as
 * for a breakpoint on the instruction. */
static bool take_back_restart(struct wait *wait, struct tracee *tracee)
{
    cpu_registers *regs = &tracee->regs;

    if (regs_sp(regs) != regs_sp(&wait->call))
        return false;
    if (regs_pc(regs) == regs_pc(&wait->call) - ARCH_SYSCALL_BYTES &&
        system_call_next(regs).number == wait->rest.number)
        regs_set_pc(regs, regs_pc(&wait->call));
    else if (!tracee_may_restart(tracee))
        return false;
    put_call_back(wait, tracee);
    wait->stage = WAIT_RETURNING;
    return true;
}

static void set_deadline(struct wait *wait, const struct thread *thread, uint64_t seen_ns)
{
    wait->is_fragile =
        blocking_is_fragile(thread, system_call_current(&wait->call), &wait->timeout);
    wait->deadline_ns = 0;
    if (wait->timeout.ns) {
        uint64_t began_ns = sleep_began_ns(&wait->sleep, thread->tracee.tid);
        wait->deadline_ns = (began_ns ? began_ns : seen_ns) + wait->timeout.ns;
    }
}

bool wait_at_stop(struct wait *wait, struct thread *thread, const struct tracee_event *event,
                  bool was_suspended)
{
    struct tracee *tracee = &thread->tracee;
    bool is_signal = event->kind == TRACEE_SIGNAL;

    come_back(wait, tracee);
    /* Job control puts a timeout off without a tracer too. */
    wait->stopped_ns = event->kind == TRACEE_SUSPENDED ? 0 : event->seen_ns;
    if (wait->stage == WAIT_RESTARTING && !take_back_restart(wait, tracee))
        return false;

    bool is_known = wait->stage == WAIT_RETURNING;
    wait->stage = WAIT_NONE;
    wait->is_paused_by_us = false;
    if (event->kind > TRACEE_SUSPENDED || !is_leaving_listed_call(tracee))
        return false;
    wait->call = tracee->regs;
    wait->rest = system_call_current(&wait->call);
    wait->is_partial = !has_failed_for_wakeup(tracee);
    if (wait->is_partial && !find_rest(wait, thread))
        return false;
    /* Job control ends these calls without a tracer too. */
    if (event->kind == TRACEE_SUSPENDED || was_suspended) {
        if (!tracee_may_restart(tracee))
            let_result_stand(tracee);
        return false;
    }
    if (is_signal && !is_ignored(tracee->tid, event->signal))
        return false;
    if (!is_known)
        set_deadline(wait, thread, event->seen_ns);
    /* A count stays in place while the thread is stopped, so that it can be let go at any time. */
    tracee_hide_wakeup(tracee);
    wait->stage = WAIT_CUT_SHORT;
    return true;
}

/* ---- Going on ---- */

static bool restart_with_rest(struct wait *wait, struct thread *thread)
{
    struct tracee *tracee = &thread->tracee;
    struct space *space = program_of(thread) ? program_of(thread)->space : NULL;
    uint64_t at = regs_pc(&wait->call) - ARCH_SYSCALL_BYTES;

    if (tracee_pc(tracee) != regs_pc(&wait->call) || thread->stop.is_stepping)
        return false;
    if (space && space_enter_continuation(space, tracee, &wait->call))
        wait->continuation_pc = tracee_pc(tracee);
    else if (space && (space_is_patched(space, at) || space_is_patched(space, at + 1)))
        return false;
    system_call_set_current(&tracee->regs, wait->rest);
    system_call_restart_unless_handled(&tracee->regs);
    tracee_restart_now(tracee);
    return true;
}

bool wait_will_restart(const struct wait *wait, const struct thread *thread, int signal)
{
    const struct tracee *tracee = &thread->tracee;

    return (wait->stage == WAIT_CUT_SHORT || tracee_may_restart(tracee)) &&
           (!signal || is_ignored(tracee->tid, signal));
}

static void end_stop(struct wait *wait, struct thread *thread)
{
    if (wait->stopped_ns && tracee_may_restart(&thread->tracee))
        blocking_deduct(thread, clock_now_ns() - wait->stopped_ns);
    wait->stopped_ns = 0;
}

/* A wait with no timeout is followed only for the sake of session_follow_waiters. */
bool wait_resuming(struct wait *wait, struct thread *thread, int signal)
{
    end_stop(wait, thread);
    if (wait->stage == WAIT_CUT_SHORT) {
        bool follows = wait->is_partial ? restart_with_rest(wait, thread)
                                        : wait->deadline_ns || (wait->is_fragile &&
                                                                thread->process->thread_count > 1);
        wait->stage = follows ? WAIT_RESTARTING : WAIT_NONE;
    }
    /* The handler may never return to it. */
    if (wait->stage == WAIT_RESTARTING && !wait->is_partial && (signal || thread->stop.is_stepping))
        wait->stage = WAIT_NONE;
    return wait->stage == WAIT_RESTARTING || wait->stage == WAIT_FOLLOWED;
}

/* Whether the call, which now has its whole result so far, would have gone on but for a wake-up. */
static bool is_unfinished(struct wait *wait, const struct thread *thread, int64_t result,
                          bool was_woken)
{
    if (was_woken)
        return true;
    if (regs_system_call(&wait->call) == SYS_io_uring_enter)
        return result == 0 && wait->is_paused_by_us;
    return result > 0 && find_rest(wait, thread);
}

static bool has_timed_out(struct wait *wait, int64_t result)
{
    uint64_t now_ns = clock_now_ns();

    /* Some sockets start the timeout again whenever they have sent something. */
    if (wait->deadline_ns && wait->timeout.is_for_sending && result > 0)
        wait->deadline_ns =
            wait->entered_ns + wait->timeout.ns <= now_ns ? now_ns : now_ns + wait->timeout.ns;
    return wait->deadline_ns && now_ns >= wait->deadline_ns;
}

static int64_t whole_result(const struct wait *wait, int64_t result)
{
    int64_t done = wait->is_partial ? (int64_t)regs_result(&wait->call) : 0;

    /* The socket reports this once, and the program's next call would have had it. */
    if (wait->timeout.is_for_sending && (result == -ECONNRESET || result == -ETIMEDOUT))
        return result;
    if (regs_system_call(&wait->call) == SYS_connect && result == -EALREADY)
        return -EINPROGRESS;
    return done ? done + MAX(result, 0) : result;
}

/* Only here does a wait time out, so the call has always had a last look at what it waits for. */
static bool leave_call(struct wait *wait, struct thread *thread, struct error *err)
{
    struct tracee *tracee = &thread->tracee;
    int64_t result = (int64_t)regs_result(&tracee->regs);
    bool was_woken = result == -EINTR || tracee_may_restart(tracee);

    come_back(wait, tracee);
    regs_set_result(&wait->call, (uint64_t)whole_result(wait, result));
    regs_set_pc(&wait->call, tracee_pc(tracee));

    bool goes_on = is_unfinished(wait, thread, result, was_woken);
    if (goes_on && has_timed_out(wait, result)) {
        goes_on = false;
        if ((int64_t)regs_result(&wait->call) < 0)
            regs_set_result(&wait->call, (uint64_t)wait->timeout.result);
    }
    put_call_back(wait, tracee);
    wait->stage = goes_on ? WAIT_RETURNING : WAIT_NONE;
    /* A ring's result does not tell whether a signal is on its way. */
    if (!goes_on &&
        (regs_system_call(&wait->call) != SYS_io_uring_enter || result || wait->is_paused_by_us))
        let_result_stand(tracee);
    wait->is_paused_by_us = false;
    /* Another thread may take the signal that woke this one, which would then not stop again. */
    return !goes_on || tracee_interrupt(tracee, err);
}

bool wait_at_system_call(struct wait *wait, struct thread *thread, struct error *err)
{
    const cpu_registers *regs = &thread->tracee.regs;

    if (wait->stage == WAIT_FOLLOWED)
        return leave_call(wait, thread, err);
    if (wait->stage == WAIT_RESTARTING && regs_system_call(regs) == wait->rest.number &&
        (wait->continuation_pc || regs_sp(regs) == regs_sp(&wait->call))) {
        wait->stage = WAIT_FOLLOWED;
        wait->entered_ns = clock_now_ns();
    }
    /* This stop has taken the place of the pause. */
    return !wait->is_paused_by_us || tracee_interrupt(&thread->tracee, err);
}

bool wait_detaching(struct wait *wait, struct thread *thread, uint64_t limit_ns)
{
    struct tracee *tracee = &thread->tracee;
    uint64_t now_ns = clock_now_ns(), left_ns = wait->deadline_ns - MIN(wait->deadline_ns, now_ns);

    end_stop(wait, thread);
    if (wait->stage != WAIT_CUT_SHORT)
        return true;
    if (!wait->is_partial &&
        (!wait->deadline_ns || !tracee_may_restart(tracee) || blocking_shorten(thread, left_ns)))
        return true;
    if (now_ns < limit_ns && (wait->is_partial || wait->deadline_ns < limit_ns) &&
        is_leaving_listed_call(tracee)) {
        regs_set_pc(&wait->call, tracee_pc(tracee)); /* it may have been in a stub */
        return false;
    }
    if (wait->is_partial)
        say_note("detaching has woken a thread, whose system call returns with only a part done, "
                 "as after a signal");
    else if (left_ns + NOTICEABLE_NS < wait->timeout.ns)
        say_note("detaching has woken a thread, whose timeout starts again");
    return true;
}
