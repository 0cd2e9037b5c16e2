/* Running a stopped thread on through our code, with its requests answered on the way. */
#include "private.h"

#include <errno.h>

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

    thread->stop.at_breakpoint = false; /* so that no empty interval is run */
    if (!keep_going(way, readings_resuming(thread, err), err) ||
        !tracee_advance(tracee, single_step, &info, &way->dropped_signals, err))
        return false;
    thread->stop.at_breakpoint = true;
    if (!keep_going(way, readings_stopped(thread, clock_now_ns(), err), err))
        return false;
    thread->stop.at_breakpoint = false;
    tracee->ran_inferior_call = false;

    int signal = info.si_signo;
    way->is_stuck = signal != SIGTRAP || tracee_pc(tracee) == pc;
    if (tracee_is_own_stop(&info))
        return keep_going(way, driver_hit_breakpoint(thread, err), err);
    if (signal != SIGTRAP) {
        bool ok = driver_take_fault(thread, &signal, err);
        way->is_stuck = signal;
        return keep_going(way, ok, err);
    }
    if (!program_of(thread)->engine->owns_breakpoint(thread, tracee_pc(tracee) - 1))
        return true;
    tracee_set_pc(tracee, tracee_pc(tracee) - 1);
    return keep_going(way, program_of(thread)->engine->hit_breakpoint(thread, err), err);
}

bool driver_finish_call(struct way_out *way, struct error *err)
{
    struct driver_thread *state = driver_thread_of(way->thread);
    const cpu_registers *regs = &way->thread->tracee.regs;
    uint64_t offset = regs_pc(regs) - driver_program_of(program_of(way->thread))->agent;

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

bool driver_single_step(struct way_out *way, struct error *err)
{
    return advance(way, true, err);
}

bool driver_is_in_call(const struct way_out *way)
{
    const struct program *program = program_of(way->thread);
    uint64_t pc = tracee_pc(&way->thread->tracee);

    return is_in_agent(program, pc) || (!way->is_stuck && check_leads_to_agent(program, pc));
}

uint64_t driver_place_in_stub(const struct thread *thread, uint64_t pc)
{
    if (is_in_agent(program_of(thread), pc) && thread->state)
        pc = block_return_address(thread);

    uint64_t check = check_around(program_of(thread)->space, pc);
    return check ? check : pc;
}
