#include "requests.h"

#include "pool.h"
#include "reading_mode.h"
#include "readings.h"
#include "returns.h"
#include "shared_ledger.h"
#include "stopping.h"

#include <sys/param.h>

enum { LARGEST_ARENA = 4 << 20 };

static bool give_memory(struct thread *thread, uint64_t size, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);
    size_t growth = MIN((size_t)FIRST_ARENA << MIN(2 * state->chunks.count, 16U), LARGEST_ARENA);
    struct chunk chunk;

    if (!pool_take(thread, MAX(size, growth), &chunk, err))
        return false;
    array_push(&state->chunks, chunk);
    state->shared->exchange.free = chunk.address;
    state->shared->exchange.free_end = chunk.address + chunk.size;
    return true;
}

/* The memory for suspended stacks is the program's, as a stack may outlast the thread that left it.
 * From now on a switch may open a region in any thread. */
static bool open_stacks(struct thread *via, struct error *err)
{
    struct program *program = program_of(via);
    struct chunk table;

    if (!pool_take(via, sizeof(struct ledger_stacks), &table, err))
        return false;
    array_push(&driver_program_of(program)->stacks, table);
    array_each (thread, &program->threads)
        if ((*thread)->state)
            driver_thread_of(*thread)->shared->ledger.stacks =
                (struct ledger_stacks *)table.address;
    return program_want_hook(via, HOOK_STACK_JUMP, true, err);
}

static bool give_shared_memory(struct thread *thread, uint64_t size, uint64_t *address,
                               struct error *err)
{
    struct chunk records;

    if ((!stacks_of(program_of(thread)) && !open_stacks(thread, err)) ||
        !pool_take(thread, size, &records, err))
        return false;
    array_push(&driver_program_of(program_of(thread))->stacks, records);
    *address = records.address;
    return true;
}

static bool find_jump_outcome(struct thread *thread, struct ledger_jump jump, struct error *err)
{
    cpu_registers regs = thread->tracee.regs;
    struct ledger_jump_outcome outcome;

    arch_agent_restore(&regs, agent_stack_top(thread), false);
    jump.from = regs_sp(&regs);
    if (!frames_find_jump_outcome(thread, &regs, jump, &outcome, err))
        return false;
    driver_thread_of(thread)->shared->updates.jump_outcome = outcome;
    return true;
}

static bool answer(struct thread *thread, struct arch_request request, uint64_t *reply,
                   struct error *err)
{
    bool has_probe = true, ok = true;

    *reply = true;
    switch (request.kind) {
    case ASK_EXIT: /* from a probe of the agent's own */
    case ASK_HOOK: /* that has gone meanwhile */
        return true;
    case ASK_END_INTERVAL:
        readings_end_interval(thread, request.first);
        return true;
    case ASK_BEGIN_INTERVAL:
        readings_begin_interval(thread);
        return reading_mode_choose(thread, err);
    case ASK_MEMORY:
        return give_memory(thread, request.first, err);
    case ASK_DRAIN:
        return shared_ledger_drain(thread, err);
    case ASK_WATCH:
        ok = returns_watch(thread, request.first, request.second, &has_probe, err);
        *reply = has_probe;
        return ok;
    case ASK_JUMP_OUTCOME:
        return find_jump_outcome(
            thread, (struct ledger_jump){.kind = request.second, .to = request.first}, err);
    case ASK_SHARED_MEMORY:
        return give_shared_memory(thread, request.first, reply, err);
    case ASK_INHERITORS:
        run_count_inheritors(
            program_of(thread)->run, request.first,
            (uint64_t *)driver_thread_of(thread)->shared->updates.inheritors_counts);
        return true;
    default:
        return driver_fail_as_overwritten(thread, err);
    }
}

/* Takes the thread out of the agent, with the program's registers. */
static void leave_agent_for(struct thread *thread, uint64_t pc)
{
    struct driver_thread *state = driver_thread_of(thread);

    arch_agent_restore(&thread->tracee.regs, agent_stack_top(thread), state->checks_alignment);
    regs_set_pc(&thread->tracee.regs, pc);
    thread->tracee.regs_changed = true;
    state->shared->arch.stops_at_exit = state->checks_alignment = false;
}

void requests_leave_agent(struct thread *thread)
{
    uint64_t address = arch_agent_return_address(agent_stack_top(thread));
    uint8_t code[ARCH_JUMP_BYTES] = {0};
    struct error ignored; /* the process has gone */

    space_read(program_of(thread)->space, address, code, sizeof code, &ignored);
    leave_agent_for(thread, arch_agent_call_end(address, code));
}

bool requests_is_outermost(const struct thread *thread, uint64_t sp)
{
    return ADDRESS_OF(driver_thread_of(thread), stack) + AGENT_STACK_BYTES - sp <=
           ARCH_AGENT_FRAME_BYTES;
}

bool driver_owns_breakpoint(const struct thread *thread, uint64_t address)
{
    return address == driver_program_of(program_of(thread))->agent + agent_header()->ask;
}

bool driver_hit_breakpoint(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    cpu_registers *regs = &thread->tracee.regs;
    struct arch_request request = arch_agent_request(regs);
    uint64_t agent = driver_program_of(program)->agent, reply = 0;

    if (regs_pc(regs) == agent + agent_header()->unblocked &&
        !stopping_block_sigurg_again(thread, err))
        return false;

    /* First, so that it goes on with no answer if we die in an inferior call. */
    regs_set_result(regs, 0);
    regs_set_system_call(regs, NO_SYSTEM_CALL);
    regs_set_pc(regs, agent + agent_header()->answered);
    thread->stop.empty_stop = agent + agent_header()->empty_stop;

    if (request.kind == ASK_EXIT && requests_is_outermost(thread, request.first)) {
        requests_leave_agent(thread);
        return true;
    }

    struct site *site = request.kind == ASK_HOOK ? program_site(program, request.first) : NULL;
    if (site && site->hook && program->engine->take_hook) {
        leave_agent_for(thread, site->address);
        return program->engine->take_hook(thread, site, err);
    }

    bool ok = answer(thread, request, &reply, err);
    regs_set_result(regs, ok ? reply : 0);
    thread->tracee.regs_changed = true;
    return ok;
}
