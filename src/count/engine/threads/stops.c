/* One stop of a thread: whose signal it is, and what follows from that. */
#include "count/engine/private.h"
#include "linux/space/patches.h"

#include <sys/syscall.h>
#include <unistd.h>

bool thread_stopped(struct thread *thread, uint64_t seen_ns, struct error *err)
{
    thread->stop.at_breakpoint = thread->stop.has_advanced = false;
    return !thread_is_measured(thread) || program_of(thread)->engine->stopped(thread, seen_ns, err);
}

bool thread_resuming(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);

    if (!thread_is_measured(thread))
        return true;
    thread->changes_seen = program->space->changes;
    return program->engine->resuming(thread, err);
}

static bool follows_our_breakpoint(const struct thread *thread)
{
    const struct program *program = program_of(thread);
    uint64_t address = arch_breakpoint_address(tracee_pc(&thread->tracee));

    return program &&
           (program_site(program, address) || program->engine->owns_breakpoint(thread, address));
}

bool thread_has_unreported_trap(const struct thread *thread)
{
    return (thread->stop.is_stepping || follows_our_breakpoint(thread)) &&
           tracee_has_pending_trap(thread->tracee.tid);
}

/* Our SIGTRAP is merged with one that is already pending, and then has that one's siginfo. But a
 * thread can also get a signal just after an instruction of one byte, having run it. */
static bool is_merged_with_ours(const struct thread *thread)
{
    const struct space *space = program_of(thread)->space;
    uint64_t address = arch_breakpoint_address(tracee_pc(&thread->tracee));
    struct instruction insn;

    return signals_trap_is_blocked(thread) || !program_site(program_of(thread), address) ||
           (module_decode(space_module_at(space, address), address, &insn) &&
            insn.length > ARCH_BREAKPOINT_BYTES);
}

static bool take_breakpoint(struct thread *thread, uint64_t seen_ns, bool is_merged,
                            struct error *err)
{
    const struct engine *engine = program_of(thread)->engine;
    uint64_t address = arch_breakpoint_address(tracee_pc(&thread->tracee));
    struct site *site = program_site(program_of(thread), address);
    struct error later;

    /* First, so that whatever fails, the thread can be detached. */
    tracee_set_pc(&thread->tracee, address);
    thread->stop.at_breakpoint = true;
    thread->stop.empty_stop = 0;

    bool ok = !thread_is_measured(thread) || engine->stopped(thread, seen_ns, err);
    if (is_merged && !tracee_postpone_signal(&thread->tracee, SIGTRAP, ok ? err : &later))
        return false;
    if (!signals_repair(thread, ok ? err : &later) || !ok)
        return false;
    if (!site)
        return engine->hit_breakpoint(thread, err);
    if (!thread_is_measured(thread))
        return true;
    return thread_run_hook(thread, site, err) &&
           program_of(thread)->engine->hit_site(thread, site, site_is_replay(thread, site), err);
}

/* The agent asks again if it gets no answer. */
static bool take_request(struct thread *thread, uint64_t seen_ns, struct error *err)
{
    const struct engine *engine = program_of(thread)->engine;

    thread->stop.at_breakpoint = true;
    return (!thread_is_measured(thread) || engine->stopped(thread, seen_ns, err)) &&
           engine->hit_breakpoint(thread, err);
}

static bool is_fault(const siginfo_t *info)
{
    return info->si_code > 0 && (FAULT_SIGNALS & SIGNAL_BIT(info->si_signo));
}

/* SIGURG has found a goroutine past a site's probes, at an instruction that faults. Go would
 * preempt it there and come back by a plain return, and translated code would fire the probes
 * again. So the fault, from which Go never comes back, goes first. */
static bool put_go_fault_first(struct thread *thread, int *signal, siginfo_t *info,
                               struct error *err)
{
    struct tracee *tracee = &thread->tracee;
    const struct site *site = program_site(program_of(thread), tracee_pc(tracee));
    siginfo_t met;

    if (*signal != SIGURG || !thread->stop.has_advanced || !site || !site->is_go)
        return true;
    if (!tracee_signal_info(tracee, &met, err))
        return false;
    if (met.si_signo != SIGSEGV || !is_fault(&met))
        return true;
    if (syscall(SYS_tgkill, thread->process->pid, tracee->tid, SIGURG) != 0)
        return error_from_errno(err, "cannot pass SIGURG on to thread %d", tracee->tid);
    *info = met;
    *signal = SIGSEGV;
    return true;
}

/* The thread may have had to be stepped, and is then stopped for another signal than its own. */
static bool leave_stubs_for_handler(struct thread *thread, int *signal, siginfo_t *info,
                                    struct error *err)
{
    struct tracee *tracee = &thread->tracee;
    uint64_t pc = tracee_pc(tracee);

    if (!program_of(thread)->engine->move_out_of_stubs(thread, is_fault(info), err) ||
        !put_go_fault_first(thread, signal, info, err))
        return false;
    if (is_fault(info))
        site_forget_go_replay(thread);
    if (tracee_pc(tracee) == pc && !thread->stop.has_advanced)
        return true;
    if (is_fault(info) && (uintptr_t)info->si_addr == pc)
        info->si_addr = (void *)(uintptr_t)tracee_pc(tracee);
    if (!tracee_set_signal_info(tracee, info, err))
        return false;
    if (!thread->stop.has_advanced || !signals_trap_is_ignored(thread))
        return true;
    *signal = 0;
    return tracee_postpone_signal(tracee, info->si_signo, err) &&
           signals_repair_if_ignored(thread, err);
}

bool thread_signalled(struct thread *thread, uint64_t seen_ns, int *signal, struct error *err)
{
    siginfo_t info;

    if (!program_of(thread))
        return true;
    if (!tracee_signal_info(&thread->tracee, &info, err))
        return false;

    bool was_stepping = thread->stop.is_stepping;
    bool has_stepped =
        was_stepping && *signal == SIGTRAP && info.si_code > 0 && !arch_is_breakpoint_signal(&info);
    thread->stop.is_stepping = false;
    if (has_stepped) {
        *signal = 0;
        return signals_repair(thread, err) && thread_stopped(thread, seen_ns, err) &&
               (!thread_is_measured(thread) || program_of(thread)->engine->stepped(thread, err));
    }
    if (*signal == SIGTRAP && follows_our_breakpoint(thread) &&
        (arch_is_breakpoint_signal(&info) || is_merged_with_ours(thread))) {
        *signal = 0;
        return take_breakpoint(thread, seen_ns, !arch_is_breakpoint_signal(&info), err);
    }

    const struct engine *engine = program_of(thread)->engine;
    if (tracee_is_own_stop(&info) && engine->is_asking && engine->is_asking(thread)) {
        *signal = 0;
        return take_request(thread, seen_ns, err);
    }

    struct error later;
    bool ok = thread_stopped(thread, seen_ns, err);
    if (space_repair_copy(program_of(thread)->space, &thread->tracee, &info)) {
        *signal = 0;
        say_note("the program runs a copy of measured code, whose calls are not counted");
        return (info.si_signo != SIGTRAP || signals_repair(thread, ok ? err : &later)) && ok;
    }
    if (is_fault(&info) && thread->state && engine->take_fault)
        ok &= engine->take_fault(thread, signal, ok ? err : &later);
    if (!*signal)
        return ok;

    /* A translated thread must stay so, unless a handler is going to see where it is. */
    enum signal_effect effect = engine->stepped ? signals_effect(thread, *signal) : SIGNAL_KILLS;
    if (effect != SIGNAL_PASSES_BY)
        ok &= leave_stubs_for_handler(thread, signal, &info, ok ? err : &later);
    if (engine->stepped && info.si_signo == SIGTRAP && info.si_code == TRAP_TRACE) {
        run_lose_counts(program_of(thread)->run,
                        "the program single-steps itself, so it ran on without being counted");
        program_of(thread)->must_be_left = true;
        effect = SIGNAL_KILLS;
    }
    if (*signal)
        ok &= signals_deliver(thread, signal, &info, ok ? err : &later);
    thread->stop.is_stepping =
        effect == SIGNAL_PASSES_BY
            ? was_stepping
            : *signal && effect == SIGNAL_RUNS_HANDLER && thread_is_in_region(thread);
    return ok;
}
