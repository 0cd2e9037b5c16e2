/* Faults in the agent, which the program must not see. */
#include "private.h"

#include <string.h>

enum { PEEK_BYTES = 3 };

static bool is_rdtsc(const struct program *program, uint64_t pc)
{
    const uint8_t *code = agent_code + (pc - driver_program_of(program)->agent);

    return code + 1 < agent_code_end && memcmp(code, "\x0f\x31", 2) == 0;
}

bool driver_take_fault(struct thread *thread, int *signal, struct error *err)
{
    struct program *program = program_of(thread);
    struct driver_thread *state = driver_thread_of(thread);
    cpu_registers *regs = &thread->tracee.regs;

    if (*signal == SIGTRAP)
        return true;
    if (!is_in_agent(program, regs_pc(regs)))
        return check_take_fault(thread, signal, err);

    bool is_misaligned = *signal == SIGBUS && (regs->eflags & ALIGNMENT_CHECK);
    *signal = 0;
    thread->tracee.regs_changed = true;

    uint64_t peek = driver_program_of(program)->agent + agent_header()->peek;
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
    return driver_fail_as_overwritten(thread, err);
}
