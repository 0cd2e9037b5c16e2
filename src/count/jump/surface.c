/* Bringing a thread out of the stubs and the agent, so that a signal handler, a core dump or life
 * after detaching starts from the program's own PC and stack.
 *
 * The way out is forward, since the middle of a window holds no instructions while it has its jump.
 * Where an instruction cannot be stepped, the window is taken out instead. */
#include "private.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Far more than a window takes, unless the agent is lost in memory that was overwritten. */
enum { MOST_ADVANCES = 10000, PEEK_BYTES = 3, PUSHF = 0x9c, POPF = 0x9d };

struct way_out {
    struct thread *thread;
    uint64_t dropped_signals;
    bool is_stuck; /* the instruction at the PC faults, or repeats */
};

static bool is_rdtsc(const struct program *program, uint64_t pc)
{
    const uint8_t *code = agent_code + (pc - jump_program_of(program)->agent);

    return code + 1 < agent_code_end && memcmp(code, "\x0f\x31", 2) == 0;
}

bool surface_take_fault(struct thread *thread, int *signal, struct error *err)
{
    struct program *program = program_of(thread);
    struct jump_thread *state = jump_thread_of(thread);
    struct user_regs_struct *regs = &thread->tracee.regs;

    if (*signal == SIGTRAP)
        return true;
    if (!is_in_agent(program, regs->rip))
        return check_take_fault(thread, signal, err);

    bool is_misaligned = *signal == SIGBUS && (regs->eflags & ALIGNMENT_CHECK);
    *signal = 0;
    thread->tracee.regs_changed = true;

    uint64_t peek = jump_program_of(program)->agent + agent_header()->peek;
    if (regs->rip == peek || regs->rip == peek - 1) {
        regs->rax = 0; /* the program's own instruction is about to fault in the same way */
        regs->rip = peek + PEEK_BYTES;
        return true;
    }
    if (is_misaligned) {
        regs->eflags &= ~(uint64_t)ALIGNMENT_CHECK;
        state->checks_alignment = true;
        state->block->stops_at_exit = true;
        return true;
    }
    if (is_rdtsc(program, regs->rip)) {
        uint64_t ticks = __builtin_ia32_rdtsc();
        regs->rax = (uint32_t)ticks;
        regs->rdx = ticks >> 32;
        regs->rip += 2;
        return readings_lose_clock(thread, err);
    }
    /* The probe is abandoned, and the program gets its registers back. */
    state->is_scribbled = true;
    requests_leave_agent(thread);
    return block_fail_as_scribbled(thread, err);
}

/* A failure of the measuring must not keep the thread from getting out. */
static bool keep_going(struct way_out *way, bool ok, const struct error *err)
{
    if (!ok && err->number != ESRCH)
        catalog_note_flaw(&program_of(way->thread)->run->catalog, err);
    return ok || err->number != ESRCH;
}

static bool advance(struct way_out *way, bool single_step, struct error *err)
{
    struct thread *thread = way->thread;
    struct tracee *tracee = &thread->tracee;
    uint64_t pc = tracee->regs.rip;
    siginfo_t info;

    thread->at_breakpoint = false; /* so that no empty lap is run */
    if (!keep_going(way, readings_resuming(thread, err), err) ||
        !tracee_advance(tracee, single_step, &info, &way->dropped_signals, err))
        return false;
    thread->at_breakpoint = true;
    if (!keep_going(way, readings_stopped(thread, clock_now_ns(), err), err))
        return false;
    thread->at_breakpoint = false;
    tracee->ran_errand = false;

    int signal = info.si_signo;
    way->is_stuck = signal != SIGTRAP || tracee->regs.rip == pc;
    if (tracee_is_own_stop(&info))
        return keep_going(way, requests_hit_breakpoint(thread, err), err);
    if (signal != SIGTRAP) {
        bool ok = surface_take_fault(thread, &signal, err);
        way->is_stuck = signal;
        return keep_going(way, ok, err);
    }
    if (!program_of(thread)->engine->owns_breakpoint(thread, tracee->regs.rip - 1))
        return true;
    tracee_set_pc(tracee, tracee->regs.rip - 1);
    return keep_going(way, program_of(thread)->engine->hit_breakpoint(thread, err), err);
}

static bool advance_in_agent(struct way_out *way, struct error *err)
{
    struct jump_thread *state = jump_thread_of(way->thread);
    const struct user_regs_struct *regs = &way->thread->tracee.regs;
    uint64_t offset = regs->rip - jump_program_of(program_of(way->thread))->agent;

    if (agent_header()->leave <= offset && offset <= agent_header()->exit &&
        requests_is_outermost(way->thread, regs->rsp)) {
        requests_leave_agent(way->thread);
        return true;
    }
    state->block->stops_at_exit = true;

    bool ok = advance(way, false, err);
    state->block->stops_at_exit = state->checks_alignment;
    way->is_stuck = false;
    return ok;
}

/* Stepping sets the trap flag, which pushf would show and popf would keep. */
static bool can_step(const struct program *program, const struct x86_landmark *landmark)
{
    uint8_t code[X86_LONGEST];
    size_t size = sizeof code;
    struct x86_instruction insn;
    struct error ignored;

    return space_read_code(program->space, landmark->source, code, &size, &ignored) &&
           x86_decode(code, size, landmark->source, &insn) && insn.kind != X86_SYSCALL &&
           insn.kind != X86_HALT &&
           !(insn.length <= 2 &&
             (code[insn.length - 1] == PUSHF || code[insn.length - 1] == POPF) &&
             insn.kind == X86_PLAIN);
}

static bool is_within_window(const struct program *program, const struct x86_landmark *landmark)
{
    struct address_range window = patch_window_around(program, landmark->origin);

    return window.end && window.start != landmark->origin;
}

static bool go_back_to_site(struct thread *thread, struct x86_landmark landmark, struct error *err)
{
    struct address_range window = patch_window_around(program_of(thread), landmark.source);

    if (landmark.stage == X86_NOT_RUN && window.end &&
        window_can_run_again(program_of(thread), window)) {
        tracee_set_pc(&thread->tracee, window.start);
        return true;
    }
    site_leave_stub(thread, &landmark);
    return jump_demote(thread, landmark.source, err) && jump_demote(thread, landmark.origin, err);
}

/* Where it is as good to go on a little, that spares a window or a replay. */
static bool should_leave_translation(const struct way_out *way, const struct x86_landmark *landmark)
{
    const struct program *program = program_of(way->thread);

    return way->is_stuck || tracee_may_restart(&way->thread->tracee) ||
           !(landmark->has_fired || landmark->is_borrowing ||
             is_within_window(program, landmark)) ||
           (!landmark->is_borrowing && !can_step(program, landmark));
}

static bool leave_translation(struct thread *thread, struct x86_landmark landmark,
                              struct error *err)
{
    readings_uncount(thread, &landmark);
    if (landmark.is_borrowing)
        jump_restore_borrowed(thread);
    landmark.stage = landmark.has_fired ? X86_NOT_RUN : X86_DONE;
    if (landmark.has_fired || is_within_window(program_of(thread), &landmark))
        return go_back_to_site(thread, landmark, err);
    site_leave_stub(thread, &landmark);
    return true;
}

static bool find_way_out(struct way_out *way, struct error *err)
{
    struct thread *thread = way->thread;
    const struct program *program = program_of(thread);

    for (unsigned advances = 0; advances < MOST_ADVANCES; advances++) {
        uint64_t pc = patch_past_trampoline(program, thread->tracee.regs.rip);
        if (pc != thread->tracee.regs.rip)
            tracee_set_pc(&thread->tracee, pc);

        const struct x86_landmark *landmark =
            space_landmark(program->space, thread->tracee.regs.rip);
        bool ok = true;
        if (is_in_agent(program, pc) || (!way->is_stuck && check_leads_to_agent(program, pc))) {
            ok = advance_in_agent(way, err);
        } else if (!space_is_stub(program->space, thread->tracee.regs.rip)) {
            return true;
        } else if (!landmark || landmark->stage == X86_TRANSLATED) {
            if (landmark && should_leave_translation(way, landmark))
                return leave_translation(thread, *landmark, err);
            ok = advance(way, true, err);
        } else if (tracee_may_restart(&thread->tracee) ||
                   (landmark->stage == X86_NOT_RUN &&
                    (way->is_stuck || !can_step(program, landmark))) ||
                   (landmark->stage == X86_DONE && is_within_window(program, landmark))) {
            return go_back_to_site(thread, *landmark, err);
        } else if (landmark->stage == X86_DONE) {
            site_leave_stub(thread, landmark);
            return true;
        } else if (way->is_stuck) {
            break;
        } else {
            ok = advance(way, true, err);
        }
        if (!ok)
            return false;
        thread->has_advanced = true;
    }
    return block_fail_as_scribbled(thread, err);
}

bool surface_thread(struct thread *thread, bool has_faulted, struct error *err)
{
    struct way_out way = {.thread = thread, .is_stuck = has_faulted};
    struct tracee *tracee = &thread->tracee;

    if (!thread->state) { /* it may have been born in the stub of a hook */
        const struct x86_landmark *landmark =
            space_landmark(program_of(thread)->space, tracee->regs.rip);
        if (landmark && landmark->stage == X86_DONE && tracee->is_loaded)
            site_leave_stub(thread, landmark);
        return true;
    }
    if (!find_way_out(&way, err))
        return false;
    bystanders_note_resumption(program_of(thread), tracee->regs.rip);
    for (int signal = 1; signal < NSIG; signal++)
        if ((way.dropped_signals & SIGNAL_BIT(signal)) &&
            syscall(SYS_tgkill, thread->process->pid, tracee->tid, signal) != 0)
            return error_from_errno(err, "cannot pass signal %d on to thread %d", signal,
                                    tracee->tid);
    return true;
}
