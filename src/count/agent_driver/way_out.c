/* A thread that has stopped in a check or in the agent: telling that it has, getting it past a
 * fault that the program must not see, and running it on with its requests answered. */
#include "asm/breakpoint.h"
#include "readings.h"
#include "requests.h"

#include <errno.h>

struct check {
    uint64_t start; /* 0 if there is none */
    uint8_t head[ARCH_CHECK_HEAD_BYTES];
};

/* The one that starts less than `reach` bytes before the PC. */
static struct check check_before(const struct space *space, uint64_t pc, uint64_t reach)
{
    struct check check = {.start = pc};
    struct error ignored;

    for (; pc - check.start < reach && space_is_stub(space, check.start); check.start--)
        if (space_pc_entry(space, check.start) &&
            space_read(space, check.start, check.head, sizeof check.head, &ignored) &&
            arch_is_check(check.head))
            return check;
    return (struct check){0};
}

uint64_t driver_place_in_stub(const struct thread *thread, uint64_t pc)
{
    if (is_in_agent(program_of(thread), pc) && thread->state)
        pc = arch_agent_return_address(agent_stack_top(thread));

    uint64_t check = check_before(program_of(thread)->space, pc, ARCH_CHECK_BYTES).start;
    return check ? check : pc;
}

bool driver_is_in_call(const struct way_out *way)
{
    const struct program *program = program_of(way->thread);
    uint64_t pc = tracee_pc(&way->thread->tracee);

    if (is_in_agent(program, pc))
        return true;
    /* With translations, a check leads to those instead. */
    if (way->is_stuck || program->run->engines.wanted->runs_translations)
        return false;

    uint64_t check =
        check_before(program->space, pc, ARCH_CHECK_BYTES + ARCH_AGENT_CALL_BYTES).start;
    return check && arch_check_goes_on(pc - check);
}

static enum arch_fault pass_fault(const struct program *program, cpu_registers *regs, int signal)
{
    if (is_in_agent(program, regs_pc(regs)))
        return arch_pass_agent_fault(regs, driver_program_of(program)->agent, signal);

    struct check check = check_before(program->space, regs_pc(regs), ARCH_CHECK_BYTES);
    return check.start ? arch_pass_check_fault(regs, check.start, check.head) : ARCH_FAULT_UNKNOWN;
}

bool driver_take_fault(struct thread *thread, int *signal, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);

    if (*signal == SIGTRAP)
        return true;

    enum arch_fault fault = pass_fault(program_of(thread), &thread->tracee.regs, *signal);
    if (fault == ARCH_FAULT_UNKNOWN && !is_in_agent(program_of(thread), tracee_pc(&thread->tracee)))
        return true;
    *signal = 0;
    thread->tracee.regs_changed = true;
    switch (fault) {
    case ARCH_FAULT_HARMLESS:
        return true;
    case ARCH_FAULT_ALIGNMENT:
        state->shared->arch.stops_at_exit = state->checks_alignment = true;
        return true;
    case ARCH_FAULT_NO_TICKS:
        return readings_lose_clock(thread, err);
    case ARCH_FAULT_NO_STATE:
        state->is_overwritten |= finds_its_state(thread);
        break;
    case ARCH_FAULT_UNKNOWN: /* the probe is abandoned, and the program gets its registers back */
        state->is_overwritten = true;
        requests_leave_agent(thread);
        break;
    }
    return !state->is_overwritten || driver_fail_as_overwritten(thread, err);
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
    if (!program_of(thread)->engine->owns_breakpoint(thread,
                                                     arch_breakpoint_address(tracee_pc(tracee))))
        return true;
    tracee_set_pc(tracee, arch_breakpoint_address(tracee_pc(tracee)));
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
    state->shared->arch.stops_at_exit = true;

    bool ok = advance(way, false, err);
    state->shared->arch.stops_at_exit = state->checks_alignment;
    way->is_stuck = false;
    return ok;
}

bool driver_single_step(struct way_out *way, struct error *err)
{
    return advance(way, true, err);
}

void driver_restore_borrowed(struct thread *thread)
{
    arch_restore_borrowed(&thread->tracee.regs, &driver_thread_of(thread)->shared->arch);
    thread->tracee.regs_changed = true;
}
