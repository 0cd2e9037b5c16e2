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

static bool find_frames_left(struct thread *thread, uint64_t to, bool may_switch, struct error *err)
{
    struct agent_block *block = jump_thread_of(thread)->block;
    uint64_t registers[X86_REGISTER_COUNT];
    struct address_range left[2];

    block_saved_registers(thread, registers);
    if (!frames_left_by_jump(thread, registers, to, may_switch, left, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(left); i++) {
        block->left[i][0] = left[i].start;
        block->left[i][1] = left[i].end;
    }
    return true;
}

static bool answer(struct thread *thread, bool *is_granted, struct error *err)
{
    const struct user_regs_struct *regs = &thread->tracee.regs;

    *is_granted = true;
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
        return watch(thread, regs->rsi, regs->rdx, is_granted, err);
    case ASK_LANDING:
        return find_frames_left(thread, regs->rsi, regs->rdx, err);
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
    bool is_granted = false;

    if (tracee->regs.rip == agent + agent_header()->stop_exit) {
        struct jump_thread *state = jump_thread_of(thread);
        tracee->regs.eflags |= state->checks_alignment ? ALIGNMENT_CHECK : 0;
        tracee->regs.rip = state->block->exit = agent + agent_header()->exit;
        tracee->regs_changed = true;
        state->checks_alignment = false;
        return true;
    }

    bool ok = answer(thread, &is_granted, err);
    tracee->regs.rax = ok && is_granted;
    tracee->regs.rip = agent + agent_header()->answered;
    tracee->regs_changed = true;
    return ok;
}
