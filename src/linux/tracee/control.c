/* Reading, changing and resuming a stopped thread. */
#include "arch/ptrace.h"
#include "linux/tracee.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

static bool request(int what, pid_t tid, uint64_t address, const void *data, const char *doing,
                    struct error *err)
{
    return ptrace(what, tid, address, data) == 0 ||
           error_from_errno(err, "cannot %s thread %d", doing, tid);
}

bool tracee_load(struct tracee *tracee, struct error *err)
{
    tracee->missed_changes = tracee->regs_changed;
    tracee->pc_changed = tracee->regs_changed = tracee->ran_inferior_call = false;
    tracee->is_loaded =
        tracee->holds_inferior_call_regs || arch_read_registers(tracee->tid, &tracee->regs) ||
        error_from_errno(err, "cannot read the registers of thread %d", tracee->tid);
    return tracee->is_loaded;
}

void tracee_set_register(struct tracee *tracee, enum arch_register name, uint64_t value)
{
    regs_set(&tracee->regs, name, value);
    tracee->regs_changed = true;
}

void tracee_set_pc(struct tracee *tracee, uint64_t pc)
{
    regs_set_pc(&tracee->regs, pc);
    tracee->pc_changed = true;
}

bool tracee_may_restart(const struct tracee *tracee)
{
    return system_call_may_restart(&tracee->regs);
}

void tracee_restart_now(struct tracee *tracee)
{
    tracee->regs_changed |= system_call_restart_now(&tracee->regs);
}

/* close has released its descriptor even so. */
void tracee_hide_wakeup(struct tracee *tracee)
{
    cpu_registers *regs = &tracee->regs;

    if ((int64_t)regs_result(regs) == -EINTR && (int64_t)regs_system_call(regs) >= 0 &&
        regs_system_call(regs) != SYS_close && regs_are_64_bit(regs)) {
        system_call_restart_unless_handled(regs);
        tracee->regs_changed = true;
    }
}

/* A thread that is killed in a stop goes on to another, where the answers are about its exit. */
bool tracee_signal_info(const struct tracee *tracee, siginfo_t *info, struct error *err)
{
    if (!request(PTRACE_GETSIGINFO, tracee->tid, 0, info, "read the signal of", err))
        return false;
    errno = ESRCH;
    return info->si_signo != SIGTRAP || info->si_code != (PTRACE_EVENT_EXIT << 8 | SIGTRAP) ||
           error_from_errno(err, "thread %d has ended", tracee->tid);
}

bool tracee_other_tid(pid_t tid, pid_t *other, struct error *err)
{
    unsigned long message = 0;
    siginfo_t info;

    if (!request(PTRACE_GETEVENTMSG, tid, 0, &message, "read the event of", err) ||
        !tracee_signal_info(&(struct tracee){.tid = tid}, &info, err))
        return false;
    *other = (pid_t)message;
    return true;
}

bool tracee_set_signal_info(const struct tracee *tracee, const siginfo_t *info, struct error *err)
{
    return request(PTRACE_SETSIGINFO, tracee->tid, 0, info, "change the signal of", err);
}

bool tracee_mask(const struct tracee *tracee, uint64_t *mask, struct error *err)
{
    return request(PTRACE_GETSIGMASK, tracee->tid, sizeof *mask, mask, "read the signal mask of",
                   err);
}

bool tracee_set_mask(const struct tracee *tracee, uint64_t mask, struct error *err)
{
    return request(PTRACE_SETSIGMASK, tracee->tid, sizeof mask, &mask, "set the signal mask of",
                   err);
}

bool tracee_process_has_pending(const struct tracee *tracee, int signal)
{
    siginfo_t infos[16];
    struct __ptrace_peeksiginfo_args args = {.flags = PTRACE_PEEKSIGINFO_SHARED,
                                             .nr = COUNT_OF(infos)};

    for (long count = args.nr; count == args.nr; args.off += COUNT_OF(infos)) {
        count = ptrace(PTRACE_PEEKSIGINFO, tracee->tid, &args, infos);
        for (long i = 0; i < count; i++)
            if (infos[i].si_signo == signal)
                return true;
    }
    return false;
}

bool tracee_has_pending_trap(pid_t tid)
{
    return (proc_status_signals(tid, "SigPnd") & SIGNAL_BIT(SIGTRAP)) &&
           !(proc_status_signals(tid, "SigBlk") & SIGNAL_BIT(SIGTRAP));
}

bool tracee_poke(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t inset = (address + done) % sizeof(long);
        size_t part = MIN(sizeof(long) - inset, size - done);
        uint64_t at = address + done - inset;

        errno = 0;
        long word = ptrace(PTRACE_PEEKTEXT, tid, at, NULL);
        if (errno)
            return false;
        memcpy((char *)&word + inset, (const char *)bytes + done, part);
        if (ptrace(PTRACE_POKETEXT, tid, at, word) != 0)
            return false;
        done += part;
    }
    return true;
}

bool tracee_flush(struct tracee *tracee, struct error *err)
{
    bool ok = tracee->regs_changed
                  ? arch_write_registers(tracee->tid, &tracee->regs)
                  : !tracee->pc_changed || arch_write_pc(tracee->tid, &tracee->regs);

    if (tracee->regs_changed && ok)
        tracee->holds_inferior_call_regs = false;
    tracee->pc_changed = false;
    tracee->regs_changed &= !ok;
    return ok || error_from_errno(err, "cannot set the registers of thread %d", tracee->tid);
}

static bool let_run(struct tracee *tracee, int how, int signal, struct error *err)
{
    tracee->is_loaded = false;
    return tracee_flush(tracee, err) &&
           request(how, tracee->tid, 0, (void *)(long)signal, "resume", err);
}

bool tracee_resume(struct tracee *tracee, int signal, struct error *err)
{
    return let_run(tracee, PTRACE_CONT, signal, err);
}

bool tracee_resume_to_system_call(struct tracee *tracee, int signal, struct error *err)
{
    return let_run(tracee, PTRACE_SYSCALL, signal, err);
}

bool tracee_step(struct tracee *tracee, int signal, struct error *err)
{
    return let_run(tracee, PTRACE_SINGLESTEP, signal, err);
}

bool tracee_listen(struct tracee *tracee, struct error *err)
{
    return tracee_flush(tracee, err) &&
           request(PTRACE_LISTEN, tracee->tid, 0, NULL, "suspend", err);
}

bool tracee_detach(struct tracee *tracee, struct error *err)
{
    return tracee_flush(tracee, err) &&
           request(PTRACE_DETACH, tracee->tid, 0, NULL, "detach from", err);
}

bool tracee_interrupt(struct tracee *tracee, struct error *err)
{
    return request(PTRACE_INTERRUPT, tracee->tid, 0, NULL, "stop", err);
}
