/* Bringing a thread out of the stubs and the agent, so that a signal handler, a core dump or life
 * after detaching starts from the program's own PC and stack.
 *
 * The way out is forward, since the middle of a window holds no instructions while it has its jump.
 * Where an instruction cannot be stepped, the window is taken out instead. */
#include "arch/patching.h"
#include "other_threads.h"
#include "window.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Far more than a window takes, unless the agent is lost in memory that was overwritten. */
enum { MOST_ADVANCES = 10000 };

static bool can_step(const struct program *program, const struct pc_map_entry *pc_entry)
{
    uint8_t code[ARCH_LONGEST_INSTRUCTION];
    size_t size = sizeof code;
    struct instruction insn;
    struct error ignored;

    return space_read_code(program->space, pc_entry->source, code, &size, &ignored) &&
           arch_decode(code, size, pc_entry->source, &insn) && insn.kind != INSN_SYSCALL &&
           insn.kind != INSN_HALT && !arch_sees_stepping(code, &insn);
}

static bool is_within_window(const struct program *program, const struct pc_map_entry *pc_entry)
{
    struct address_range window = window_around(program, pc_entry->origin);

    return window.end && window.start != pc_entry->origin;
}

static bool go_back_to_site(struct thread *thread, struct pc_map_entry pc_entry, struct error *err)
{
    struct address_range window = window_around(program_of(thread), pc_entry.source);

    if (pc_entry.stage == STAGE_NOT_RUN && window.end &&
        window_can_run_again(program_of(thread), window)) {
        tracee_set_pc(&thread->tracee, window.start);
        return true;
    }
    site_leave_stub(thread, &pc_entry);
    return patcher_demote(thread, pc_entry.source, err) &&
           patcher_demote(thread, pc_entry.origin, err);
}

/* Where it is as good to go on a little, that spares a window or a replay. */
static bool should_leave_translation(const struct way_out *way, const struct pc_map_entry *pc_entry)
{
    const struct program *program = program_of(way->thread);

    return way->is_stuck || tracee_may_restart(&way->thread->tracee) ||
           !(pc_entry->has_fired || pc_entry->is_borrowing ||
             is_within_window(program, pc_entry)) ||
           (!pc_entry->is_borrowing && !can_step(program, pc_entry));
}

static bool leave_translation(struct thread *thread, struct pc_map_entry pc_entry,
                              struct error *err)
{
    driver_uncount(thread, &pc_entry);
    if (pc_entry.is_borrowing)
        driver_restore_borrowed(thread);
    pc_entry.stage = pc_entry.has_fired ? STAGE_NOT_RUN : STAGE_DONE;
    if (pc_entry.has_fired || is_within_window(program_of(thread), &pc_entry))
        return go_back_to_site(thread, pc_entry, err);
    site_leave_stub(thread, &pc_entry);
    return true;
}

static bool find_way_out(struct way_out *way, struct error *err)
{
    struct thread *thread = way->thread;
    const struct program *program = program_of(thread);

    for (unsigned advances = 0; advances < MOST_ADVANCES; advances++) {
        uint64_t pc = window_past_trampoline(program, tracee_pc(&thread->tracee));
        if (pc != tracee_pc(&thread->tracee))
            tracee_set_pc(&thread->tracee, pc);

        const struct pc_map_entry *pc_entry =
            space_pc_entry(program->space, tracee_pc(&thread->tracee));
        bool ok = true;
        if (driver_is_in_call(way)) {
            ok = driver_finish_call(way, err);
        } else if (!space_is_stub(program->space, tracee_pc(&thread->tracee))) {
            return true;
        } else if (!pc_entry || pc_entry->stage == STAGE_TRANSLATED) {
            if (pc_entry && should_leave_translation(way, pc_entry))
                return leave_translation(thread, *pc_entry, err);
            ok = driver_single_step(way, err);
        } else if (tracee_may_restart(&thread->tracee) ||
                   (pc_entry->stage == STAGE_NOT_RUN &&
                    (way->is_stuck || !can_step(program, pc_entry))) ||
                   (pc_entry->stage == STAGE_DONE && is_within_window(program, pc_entry))) {
            return go_back_to_site(thread, *pc_entry, err);
        } else if (pc_entry->stage == STAGE_DONE) {
            site_leave_stub(thread, pc_entry);
            return true;
        } else if (way->is_stuck) {
            break;
        } else {
            ok = driver_single_step(way, err);
        }
        if (!ok)
            return false;
        thread->stop.has_advanced = true;
    }
    return driver_fail_as_overwritten(thread, err);
}

bool patcher_move_out_of_stubs(struct thread *thread, bool has_faulted, struct error *err)
{
    struct way_out way = {.thread = thread, .is_stuck = has_faulted};
    struct tracee *tracee = &thread->tracee;

    if (!thread->state) { /* it may have been born in the stub of a hook */
        const struct pc_map_entry *pc_entry =
            space_pc_entry(program_of(thread)->space, tracee_pc(tracee));
        if (pc_entry && pc_entry->stage == STAGE_DONE && tracee->is_loaded)
            site_leave_stub(thread, pc_entry);
        return true;
    }
    if (!find_way_out(&way, err))
        return false;
    threads_note_resumption(program_of(thread), tracee_pc(tracee));
    for (int signal = 1; signal < NSIG; signal++)
        if ((way.dropped_signals & SIGNAL_BIT(signal)) &&
            syscall(SYS_tgkill, thread->process->pid, tracee->tid, signal) != 0)
            return error_from_errno(err, "cannot pass signal %d on to thread %d", signal,
                                    tracee->tid);
    return true;
}
