/* The memory in which the agent keeps the calls of suspended stacks. It is the program's, as a
 * stack may outlast the thread that left it. */
#include "private.h"

#include <string.h>

struct ledger_stacks *stacks_of(const struct program *program)
{
    const chunk_list *chunks = &driver_program_of(program)->stacks;

    return chunks->count ? chunks->items[0].bytes : NULL;
}

/* From now on a switch may open a region in any thread. */
static bool open_table(struct thread *via, struct error *err)
{
    struct program *program = program_of(via);
    struct chunk table;

    if (!pool_take(via, sizeof(struct ledger_stacks), &table, err))
        return false;
    array_push(&driver_program_of(program)->stacks, table);
    array_each (thread, &program->threads)
        if ((*thread)->state)
            driver_thread_of(*thread)->block->ledger.stacks = (struct ledger_stacks *)table.address;
    return program_want_hook(via, HOOK_STACK_JUMP, true, err);
}

bool stacks_give_memory(struct thread *thread, uint64_t size, uint64_t *address, struct error *err)
{
    struct chunk records;

    if ((!stacks_of(program_of(thread)) && !open_table(thread, err)) ||
        !pool_take(thread, size, &records, err))
        return false;
    array_push(&driver_program_of(program_of(thread))->stacks, records);
    *address = records.address;
    return true;
}

bool driver_end_stacks(struct thread *thread, struct ledger *into, struct error *err)
{
    struct program *program = program_of(thread);
    const chunk_list *chunks = &driver_program_of(program)->stacks;

    if (!chunks->count)
        return true;

    struct pool_source shared = pool_source(program, chunks, chunks->items[0].address);
    into->stamp = agent_clock_now(&driver_run_of(program)->clock);
    if (!ledger_import_stacks(into, &shared.source)) {
        run_lose_counts(program->run, "the counts of a suspended fiber or goroutine were lost");
        return driver_fail_as_overwritten(thread, err);
    }
    memset(stacks_of(program), 0, sizeof(struct ledger_stacks));
    return run_check_ledger(into, err);
}
