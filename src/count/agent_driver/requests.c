/* Answering the agent, which stops its thread to ask. */
#include "private.h"

static bool watch(struct thread *thread, uint64_t address, uint64_t callee, bool *has_probe,
                  struct error *err)
{
    struct program *program = program_of(thread);

    if (steps_is_measured_entry(program, callee)) {
        pool_note_watched(program, callee | AGENT_IS_TARGET, true);
        return true;
    }
    if (!program->engine->watch_return(thread, address, has_probe, err))
        return false;
    pool_note_watched(program, address, *has_probe);
    return true;
}

static bool find_landing(struct thread *thread, uint64_t to, enum ledger_jump_kind kind,
                         struct error *err)
{
    uint64_t registers[ARCH_REGISTER_COUNT];
    struct ledger_jump_outcome landing;

    block_saved_registers(thread, registers);
    if (!frames_find_jump_outcome(
            thread, registers,
            (struct ledger_jump){.kind = kind, .from = registers[ARCH_SP], .to = to}, &landing,
            err))
        return false;
    driver_thread_of(thread)->block->landing = landing;
    return true;
}

static void count_inheritors(struct thread *thread, uint64_t call)
{
    struct run *run = program_of(thread)->run;
    uint64_t columns[LEDGER_MOST_COLUMNS];

    run_count_inheritors(run, call, columns);
    for (unsigned column = 0; column < run->rules.columns; column++)
        driver_thread_of(thread)->block->inheritors_counts[column] = columns[column];
}

static bool answer(struct thread *thread, uint64_t *reply, struct error *err)
{
    const cpu_registers *regs = &thread->tracee.regs;
    bool has_probe = true, ok = true;

    *reply = true;
    switch ((uint32_t)regs->r12) {
    case ASK_EXIT: /* from a probe of the agent's own */
    case ASK_HOOK: /* that has gone meanwhile */
        return true;
    case ASK_END_INTERVAL:
        readings_end_interval(thread, regs->r13);
        return true;
    case ASK_BEGIN_INTERVAL:
        return heat_begin_interval(thread, err);
    case ASK_MEMORY:
        return block_give_memory(thread, regs->r13, err);
    case ASK_DRAIN:
        return block_drain(thread, err);
    case ASK_WATCH:
        ok = watch(thread, regs->r13, regs->r14, &has_probe, err);
        *reply = has_probe;
        return ok;
    case ASK_JUMP_OUTCOME:
        return find_landing(thread, regs->r13, (enum ledger_jump_kind)regs->r14, err);
    case ASK_SHARED_MEMORY:
        return stacks_give_memory(thread, regs->r13, reply, err);
    case ASK_INHERITORS:
        count_inheritors(thread, regs->r13);
        return true;
    default:
        return driver_fail_as_overwritten(thread, err);
    }
}

bool driver_is_asking(const struct thread *thread)
{
    uint64_t offset = tracee_pc(&thread->tracee) - driver_program_of(program_of(thread))->agent;

    return offset == agent_header()->signalled || offset == agent_header()->unblocked;
}

/* The agent's entry keeps the overflow flag, and then what lahf gives. The program's alignment
 * checks are off while the agent runs. */
static void restore_programs_registers(struct thread *thread)
{
    enum { BY_LAHF = 0xd5, OVERFLOW = 0x800 };
    struct driver_thread *state = driver_thread_of(thread);
    const uint8_t *flags =
        state->block->stack + AGENT_STACK_BYTES - sizeof(uint64_t) - AGENT_SAVED_BYTES;
    cpu_registers *regs = &thread->tracee.regs;
    uint64_t registers[ARCH_REGISTER_COUNT];

    block_saved_registers(thread, registers);
    for (enum arch_register name = 0; name < ARCH_REGISTER_COUNT; name++)
        tracee_set_register(&thread->tracee, name, registers[name]);
    regs->eflags = (regs->eflags & ~(uint64_t)(BY_LAHF | OVERFLOW)) | (flags[1] & BY_LAHF) |
                   (flags[0] ? OVERFLOW : 0) | (state->checks_alignment ? ALIGNMENT_CHECK : 0);
    state->block->stops_at_exit = state->checks_alignment = false;
}

/* The call is followed by a jump over its steps, to the instruction that restores rsp. */
void requests_leave_agent(struct thread *thread)
{
    enum { RESTORE_BYTES = 9 };
    uint64_t jump = block_return_address(thread);
    struct error ignored; /* the process has gone */
    uint32_t distance = 0;

    space_read(program_of(thread)->space, jump + 1, &distance, sizeof distance, &ignored);
    restore_programs_registers(thread);
    tracee_set_pc(&thread->tracee, jump + AGENT_JUMP_BYTES + distance + RESTORE_BYTES);
}

bool requests_is_outermost(const struct thread *thread, uint64_t rsp)
{
    uint64_t top = driver_thread_of(thread)->block_address +
                   offsetof(struct agent_thread_state, stack) + AGENT_STACK_BYTES;

    return top - rsp <= sizeof(uint64_t) + AGENT_SAVED_BYTES;
}

/* The thread is put where the site's breakpoint would have had it. */
static bool take_hook(struct thread *thread, struct site *site, struct error *err)
{
    restore_programs_registers(thread);
    tracee_set_pc(&thread->tracee, site->address);
    return driver_run_of(program_of(thread))->options->take_hook(thread, site, err);
}

bool driver_owns_breakpoint(const struct thread *thread, uint64_t address)
{
    return address == driver_program_of(program_of(thread))->agent + agent_header()->ask;
}

bool driver_hit_breakpoint(struct thread *thread, struct error *err)
{
    struct tracee *tracee = &thread->tracee;
    uint64_t agent = driver_program_of(program_of(thread))->agent;
    uint64_t reply = 0;

    if (tracee_pc(tracee) == agent + agent_header()->unblocked &&
        !tracer_block_sigurg_again(thread, err))
        return false;

    /* First, so that it goes on with no answer if we die in an inferior call. */
    tracee->regs.rax = 0;
    tracee->regs.orig_rax = UINT64_MAX;
    tracee->regs.rip = agent + agent_header()->answered;
    thread->stop.empty_trip = agent + agent_header()->empty_trip;

    if ((uint32_t)tracee->regs.r12 == ASK_EXIT && requests_is_outermost(thread, tracee->regs.r13)) {
        requests_leave_agent(thread);
        return true;
    }

    struct site *site = (uint32_t)tracee->regs.r12 == ASK_HOOK
                            ? program_site(program_of(thread), tracee->regs.r13)
                            : NULL;
    if (site && site->hook && driver_run_of(program_of(thread))->options->take_hook)
        return take_hook(thread, site, err);

    bool ok = answer(thread, &reply, err);
    tracee->regs.rax = ok ? reply : 0;
    tracee->regs_changed = true;
    return ok;
}
