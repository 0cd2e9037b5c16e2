/* Answering the agent, which asks with a breakpoint of its own. */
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
    uint64_t registers[X86_REGISTER_COUNT];
    struct ledger_landing landing;

    block_saved_registers(thread, registers);
    if (!frames_find_landing(
            thread, registers,
            (struct ledger_jump){.kind = kind, .from = registers[X86_RSP], .to = to}, &landing,
            err))
        return false;
    jump_thread_of(thread)->block->landing = landing;
    return true;
}

static void count_heirs(struct thread *thread, uint64_t call)
{
    struct run *run = program_of(thread)->run;
    uint64_t columns[LEDGER_MOST_COLUMNS];

    run_count_heirs(run, call, columns);
    for (unsigned column = 0; column < run->rules.columns; column++)
        jump_thread_of(thread)->block->heirs_counts[column] = columns[column];
}

static bool answer(struct thread *thread, uint64_t *reply, struct error *err)
{
    const struct user_regs_struct *regs = &thread->tracee.regs;
    bool has_probe = true, ok = true;

    *reply = true;
    switch ((uint32_t)regs->rdi) {
    case ASK_END_LAP:
        readings_end_lap(thread, regs->rsi);
        return true;
    case ASK_BEGIN_LAP:
        return heat_begin_lap(thread, err);
    case ASK_MEMORY:
        return block_give_memory(thread, regs->rsi, err);
    case ASK_DRAIN:
        return block_drain(thread, err);
    case ASK_WATCH:
        ok = watch(thread, regs->rsi, regs->rdx, &has_probe, err);
        *reply = has_probe;
        return ok;
    case ASK_LANDING:
        return find_landing(thread, regs->rsi, (enum ledger_jump_kind)regs->rdx, err);
    case ASK_SHARED_MEMORY:
        return stacks_give_memory(thread, regs->rsi, reply, err);
    case ASK_HEIRS:
        count_heirs(thread, regs->rsi);
        return true;
    default:
        return block_fail_as_scribbled(thread, err);
    }
}

bool requests_owns_breakpoint(const struct thread *thread, uint64_t address)
{
    uint64_t offset = address - jump_program_of(program_of(thread))->agent;

    return offset == agent_header()->ask || offset == agent_header()->stop_exit;
}

bool requests_hit_breakpoint(struct thread *thread, struct error *err)
{
    struct tracee *tracee = &thread->tracee;
    uint64_t agent = jump_program_of(program_of(thread))->agent;
    uint64_t reply = 0;

    if (tracee->regs.rip == agent + agent_header()->stop_exit) {
        struct jump_thread *state = jump_thread_of(thread);
        tracee->regs.eflags |= state->checks_alignment ? ALIGNMENT_CHECK : 0;
        tracee->regs.rip = state->block->exit = agent + agent_header()->exit;
        tracee->regs_changed = true;
        state->checks_alignment = false;
        return true;
    }

    bool ok = answer(thread, &reply, err);
    tracee->regs.rax = ok ? reply : 0;
    tracee->regs.rip = agent + agent_header()->answered;
    tracee->regs_changed = true;
    return ok;
}
