/* A thread's state in shared memory, from the thread's start to its end. */
#include "pool.h"
#include "reading_mode.h"
#include "readings.h"
#include "shared_ledger.h"
#include "stopping.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { LARGE_ARENA = 1 << 20, RECORD_BYTES = 256 << 10 };

static enum agent_numbering numbering_of(const struct run *run)
{
    if (!run->call_numbers.bytes)
        return NUMBER_IN_THREAD;
    return run->rules.keep_distributions || run->listener.call_ended ? NUMBER_ALL
                                                                     : NUMBER_UNTIL_SKIPPED;
}

static void fill_in(const struct thread *thread, struct chunk chunk)
{
    const struct program *program = program_of(thread);
    const struct driver_program *common = driver_program_of(program);
    const struct run *run = program->run;
    struct agent_thread_state *shared = chunk.bytes;

    shared->arch = (struct arch_thread_state){
        .stack_top = ADDRESS_OF(&chunk, stack) + AGENT_STACK_BYTES,
        .entry = common->agent + agent_header()->entry,
        .self = chunk.address,
        .tracer = common->tracer,
        .magic = AGENT_MAGIC,
    };
    shared->settings = (struct agent_settings){
        .is_raw = run->overhead.is_kept,
        .wants_calls = run->listener.call_ended,
        .wants_times = run->listener.call_timed,
        .numbering = (uint8_t)numbering_of(run),
        .clock = driver_run_of(program)->clock,
        .watched = (const uint64_t *)common->watched.address,
        .go_runtime = program->go.code.start,
        .go_runtime_size = program->go.code.end - program->go.code.start,
        .goroutine_slot = program->go.goroutine_slot,
        .rules = run->rules,
    };
    shared->updates.call_numbers = (uint64_t *)pool_call_numbers(program);
    shared->exchange.free = chunk.address + sizeof *shared;
    shared->exchange.free_end = chunk.address + chunk.size;
    shared->ledger.is_inheritor = thread->inheritor;
    shared->ledger.stacks = common->stacks.count ? (void *)common->stacks.items[0].address : NULL;
}

static bool add_records(struct thread *thread, struct error *err)
{
    const struct run *run = program_of(thread)->run;
    struct driver_thread *state = driver_thread_of(thread);

    if (!run->listener.call_ended && !run->listener.call_timed)
        return true;
    if (!pool_take(thread, RECORD_BYTES, &state->records, err))
        return false;
    array_push(&state->chunks, state->records);
    state->shared->settings.records = state->records.address;
    state->shared->settings.records_size = run->listener.shows_calls_at_once ? 0 : RECORD_BYTES;
    return true;
}

static void free_state(struct thread *thread)
{
    pool_give_back(program_of(thread), &driver_thread_of(thread)->chunks);
    free(thread->state);
    thread->state = NULL;
}

bool driver_start_thread(struct thread *thread, struct error *err)
{
    struct chunk chunk;

    stopping_allow_recovery(thread, true);
    if (!pool_take(thread, sizeof(struct agent_thread_state) + FIRST_ARENA, &chunk, err))
        return false;

    struct driver_thread *state = must_alloc(1, sizeof *state);
    thread->state = state;
    state->shared = chunk.bytes;
    state->address = chunk.address;
    array_push(&state->chunks, chunk);
    fill_in(thread, chunk);
    if (!add_records(thread, err)) {
        free_state(thread);
        return false;
    }
    readings_start(thread);
    stopping_publish(thread);
    signals_share_trap_blocked(thread, &state->shared->exchange.blocks_trap);
    regs_set_thread_state(&thread->tracee.regs, chunk.address);
    thread->tracee.regs_changed = true;
    return true;
}

bool driver_end_thread(struct thread *thread, struct error *err)
{
    struct run *run = program_of(thread)->run;
    struct ledger *ledger = run_new_ledger(run, thread);
    const struct pc_map_entry *pc_entry =
        space_pc_entry(program_of(thread)->space, tracee_pc(&thread->tracee));
    struct error later;

    signals_share_trap_blocked(thread, NULL);
    /* A thread that was killed in the midst of a translated block has not run the rest of it. */
    if (pc_entry && thread->tracee.is_loaded)
        driver_uncount(thread, pc_entry);

    bool ok = shared_ledger_finish(thread, ledger, err);
    array_each (chunk, &driver_thread_of(thread)->chunks)
        if (chunk->size >= LARGE_ARENA) /* its counts are about to be copied once more */
            (void)madvise(chunk->bytes, chunk->size, MADV_REMOVE);
    if (ok)
        thread_report(thread, ledger);
    else
        run_lose_counts(run, "the counts of a thread were lost");
    ok = ok && run_check_ledger(ledger, err);
    ok &= reading_mode_end(thread, ok ? err : &later);
    driver_run_of(program_of(thread))->probes += driver_thread_of(thread)->shared->own.probes;
    run_free_ledger(ledger);
    if (finds_its_state(thread))
        regs_set_thread_state(&thread->tracee.regs, 0);
    free_state(thread);
    thread->tracee.regs_changed = true;
    return ok;
}
