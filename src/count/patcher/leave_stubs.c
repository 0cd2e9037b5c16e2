/* Bringing a thread out of the stubs and the agent, so that a signal handler, a core dump or life
 * after detaching starts from the program's own PC and stack.
 *
 * The way out is forward, since the middle of a window holds no instructions while it has its jump.
 * Where an instruction cannot be stepped, the window is taken out instead. */
#include "count/agent_driver/private.h"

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
    cpu_registers *regs = &thread->tracee.regs;

    if (*signal == SIGTRAP)
        return true;
    if (!is_in_agent(program, regs_pc(regs)))
        return check_take_fault(thread, signal, err);

    bool is_misaligned = *signal == SIGBUS && (regs->eflags & ALIGNMENT_CHECK);
    *signal = 0;
    thread->tracee.regs_changed = true;

    uint64_t peek = jump_program_of(program)->agent + agent_header()->peek;
    if (regs_pc(regs) == peek || regs_pc(regs) == peek - 1) {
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
    if (is_rdtsc(program, regs_pc(regs))) {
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
    uint64_t pc = tracee_pc(tracee);
    siginfo_t info;

    thread->at_breakpoint = false; /* so that no empty interval is run */
    if (!keep_going(way, readings_resuming(thread, err), err) ||
        !tracee_advance(tracee, single_step, &info, &way->dropped_signals, err))
        return false;
    thread->at_breakpoint = true;
    if (!keep_going(way, readings_stopped(thread, clock_now_ns(), err), err))
        return false;
    thread->at_breakpoint = false;
    tracee->ran_inferior_call = false;

    int signal = info.si_signo;
    way->is_stuck = signal != SIGTRAP || tracee_pc(tracee) == pc;
    if (tracee_is_own_stop(&info))
        return keep_going(way, requests_hit_breakpoint(thread, err), err);
    if (signal != SIGTRAP) {
        bool ok = surface_take_fault(thread, &signal, err);
        way->is_stuck = signal;
        return keep_going(way, ok, err);
    }
    if (!program_of(thread)->engine->owns_breakpoint(thread, tracee_pc(tracee) - 1))
        return true;
    tracee_set_pc(tracee, tracee_pc(tracee) - 1);
    return keep_going(way, program_of(thread)->engine->hit_breakpoint(thread, err), err);
}

static bool advance_in_agent(struct way_out *way, struct error *err)
{
    struct jump_thread *state = jump_thread_of(way->thread);
    const cpu_registers *regs = &way->thread->tracee.regs;
    uint64_t offset = regs_pc(regs) - jump_program_of(program_of(way->thread))->agent;

    if (agent_header()->leave <= offset && offset <= agent_header()->exit &&
        requests_is_outermost(way->thread, regs_sp(regs))) {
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
static bool can_step(const struct program *program, const struct pc_map_entry *pc_entry)
{
    uint8_t code[ARCH_LONGEST_INSTRUCTION];
    size_t size = sizeof code;
    struct instruction insn;
    struct error ignored;

    return space_read_code(program->space, pc_entry->source, code, &size, &ignored) &&
           arch_decode(code, size, pc_entry->source, &insn) && insn.kind != INSN_SYSCALL &&
           insn.kind != INSN_HALT &&
           !(insn.length <= 2 &&
             (code[insn.length - 1] == PUSHF || code[insn.length - 1] == POPF) &&
             insn.kind == INSN_PLAIN);
}

static bool is_within_window(const struct program *program, const struct pc_map_entry *pc_entry)
{
    struct address_range window = patch_window_around(program, pc_entry->origin);

    return window.end && window.start != pc_entry->origin;
}

static bool go_back_to_site(struct thread *thread, struct pc_map_entry pc_entry, struct error *err)
{
    struct address_range window = patch_window_around(program_of(thread), pc_entry.source);

    if (pc_entry.stage == STAGE_NOT_RUN && window.end &&
        window_can_run_again(program_of(thread), window)) {
        tracee_set_pc(&thread->tracee, window.start);
        return true;
    }
    site_leave_stub(thread, &pc_entry);
    return jump_demote(thread, pc_entry.source, err) && jump_demote(thread, pc_entry.origin, err);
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
    readings_uncount(thread, &pc_entry);
    if (pc_entry.is_borrowing)
        jump_restore_borrowed(thread);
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
        uint64_t pc = patch_past_trampoline(program, tracee_pc(&thread->tracee));
        if (pc != tracee_pc(&thread->tracee))
            tracee_set_pc(&thread->tracee, pc);

        const struct pc_map_entry *pc_entry =
            space_pc_entry(program->space, tracee_pc(&thread->tracee));
        bool ok = true;
        if (is_in_agent(program, pc) || (!way->is_stuck && check_leads_to_agent(program, pc))) {
            ok = advance_in_agent(way, err);
        } else if (!space_is_stub(program->space, tracee_pc(&thread->tracee))) {
            return true;
        } else if (!pc_entry || pc_entry->stage == STAGE_TRANSLATED) {
            if (pc_entry && should_leave_translation(way, pc_entry))
                return leave_translation(thread, *pc_entry, err);
            ok = advance(way, true, err);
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
        const struct pc_map_entry *pc_entry =
            space_pc_entry(program_of(thread)->space, tracee_pc(tracee));
        if (pc_entry && pc_entry->stage == STAGE_DONE && tracee->is_loaded)
            site_leave_stub(thread, pc_entry);
        return true;
    }
    if (!find_way_out(&way, err))
        return false;
    bystanders_note_resumption(program_of(thread), tracee_pc(tracee));
    for (int signal = 1; signal < NSIG; signal++)
        if ((way.dropped_signals & SIGNAL_BIT(signal)) &&
            syscall(SYS_tgkill, thread->process->pid, tracee->tid, signal) != 0)
            return error_from_errno(err, "cannot pass signal %d on to thread %d", signal,
                                    tracee->tid);
    return true;
}
