/* A thread's block: filling it in, serving it, and reading the ledger out of it at the end. */
#include "private.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    FIRST_ARENA = 8 << 10,
    LARGE_ARENA = 1 << 20,
    LARGEST_ARENA = 4 << 20,
    RECORD_BYTES = 256 << 10
};

bool driver_fail_as_overwritten(const struct thread *thread, struct error *err)
{
    return error_set(err,
                     "the program has overwritten the counts of its thread %d, which are lost; "
                     "--engine trap keeps them out of its reach",
                     thread->tracee.tid);
}

static size_t record_size(const struct run *run, bool has_columns)
{
    return sizeof(struct agent_record) + (has_columns ? run->rules.columns * sizeof(uint64_t) : 0);
}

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
    const struct driver_program *shared = driver_program_of(program);
    const struct run *run = program->run;
    struct agent_thread_state *block = chunk.bytes;

    block->stack_top =
        chunk.address + offsetof(struct agent_thread_state, stack) + AGENT_STACK_BYTES;
    block->entry = shared->agent + agent_header()->entry;
    block->self = (struct agent_thread_state *)chunk.address;
    block->magic = AGENT_MAGIC;
    block->is_raw = run->overhead.is_kept;
    block->wants_calls = run->listener.call_ended;
    block->wants_times = run->listener.call_timed;
    block->numbering = (uint8_t)numbering_of(run);
    block->clock = driver_run_of(program)->clock;
    block->watched = (const uint64_t *)shared->watched.address;
    block->call_numbers = (uint64_t *)pool_call_numbers(program);
    block->free = chunk.address + sizeof *block;
    block->free_end = chunk.address + chunk.size;
    block->rules = run->rules;
    block->go_runtime = program->go.code.start;
    block->go_runtime_size = program->go.code.end - program->go.code.start;
    block->goroutine_slot = program->go.goroutine_slot;
    block->ledger.is_inheritor = thread->inheritor;
    block->ledger.stacks = shared->stacks.count ? (void *)shared->stacks.items[0].address : NULL;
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
    state->block->records = state->records.address;
    state->block->records_size = run->listener.shows_calls_at_once ? 0 : RECORD_BYTES;
    return true;
}

static void free_state(struct thread *thread)
{
    pool_give_back(program_of(thread), &driver_thread_of(thread)->chunks);
    free(thread->state);
    thread->state = NULL;
}

bool block_start(struct thread *thread, struct error *err)
{
    struct chunk chunk;

    if (!pool_take(thread, sizeof(struct agent_thread_state) + FIRST_ARENA, &chunk, err))
        return false;

    struct driver_thread *state = must_alloc(1, sizeof *state);
    thread->state = state;
    state->block = chunk.bytes;
    state->block_address = chunk.address;
    array_push(&state->chunks, chunk);
    fill_in(thread, chunk);
    if (!add_records(thread, err)) {
        free_state(thread);
        return false;
    }
    readings_start(thread);
    thread->tracee.regs.gs_base = chunk.address;
    thread->tracee.regs_changed = true;
    return true;
}

bool block_give_memory(struct thread *thread, uint64_t size, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);
    size_t growth = MIN((size_t)FIRST_ARENA << MIN(2 * state->chunks.count, 16U), LARGEST_ARENA);
    struct chunk chunk;

    if (!pool_take(thread, MAX(size, growth), &chunk, err))
        return false;
    array_push(&state->chunks, chunk);
    state->block->free = chunk.address;
    state->block->free_end = chunk.address + chunk.size;
    return true;
}

static void report_record(const struct thread *thread, const struct agent_record *record,
                          const void *columns)
{
    struct run *run = program_of(thread)->run;
    uint64_t values[LEDGER_MOST_COLUMNS];

    if (record->has_columns) {
        memcpy(values, columns, run->rules.columns * sizeof values[0]);
        run->listener.call_ended(run, &(struct finished_call){record->region, thread->tracee.tid,
                                                              record->began, record->ending, values,
                                                              record->ended});
    } else {
        run->listener.call_timed(run, &(struct call_times){record->region, thread->process->pid,
                                                           thread->tracee.tid, record->ending,
                                                           record->began,
                                                           MAX(record->began, record->ended)});
    }
}

bool block_drain(struct thread *thread, struct error *err)
{
    const struct run *run = program_of(thread)->run;
    struct driver_thread *state = driver_thread_of(thread);
    const char *bytes = state->records.bytes;
    uint64_t used = state->block->records_used;

    state->block->records_used = 0;
    if (used > state->records.size)
        return driver_fail_as_overwritten(thread, err);
    for (size_t at = 0; at < used;) {
        struct agent_record record;
        if (at + sizeof record > used)
            return driver_fail_as_overwritten(thread, err);
        memcpy(&record, bytes + at, sizeof record);

        size_t next = at + record_size(run, record.has_columns);
        bool is_wanted = record.has_columns ? run->listener.call_ended != NULL
                                            : run->listener.call_timed != NULL;
        if (next > used || !is_wanted || record.region >= run->catalog.rows.count ||
            record.ending >= LEDGER_ENDINGS)
            return driver_fail_as_overwritten(thread, err);
        report_record(thread, &record, bytes + at + sizeof record);
        at = next;
    }
    return true;
}

void driver_restore_borrowed(struct thread *thread)
{
    const struct agent_thread_state *block = driver_thread_of(thread)->block;

    thread->tracee.regs.rax = block->saved_rax;
    thread->tracee.regs.rcx = block->saved_rcx;
    thread->tracee.regs_changed = true;
}

static bool read_frame(const struct thread *thread, const void *from, struct ledger_frame *frame)
{
    return pool_read(&driver_thread_of(thread)->chunks, (uintptr_t)from, frame, sizeof *frame);
}

uint64_t driver_innermost(const struct thread *thread)
{
    struct ledger_frame frame;

    if (!read_frame(thread, driver_thread_of(thread)->block->ledger.top, &frame))
        return thread->inheritor != NULL;
    return ledger_frame_id(&frame);
}

bool driver_may_return_to(const struct thread *thread, uint64_t address)
{
    enum { MOST_FRAMES = 256 };
    struct ledger_frame frame = {.below = driver_thread_of(thread)->block->ledger.top};
    const struct ledger_stacks *stacks = stacks_of(program_of(thread));
    struct error ignored;

    if (stacks && stacks->count)
        return true;
    for (unsigned count = 0; frame.below; count++) {
        uint64_t held = 0;
        if (count == MOST_FRAMES || !read_frame(thread, frame.below, &frame))
            return true;
        if (frame.address != LEDGER_NO_FRAME &&
            (!space_read(program_of(thread)->space, frame.address - sizeof held, &held, sizeof held,
                         &ignored) ||
             held == address))
            return true;
    }
    return false;
}

uint64_t block_return_address(const struct thread *thread)
{
    uint64_t address = 0;

    memcpy(&address, driver_thread_of(thread)->block->stack + AGENT_STACK_BYTES - sizeof address,
           sizeof address);
    return address;
}

/* They lie just below that. */
void block_saved_registers(const struct thread *thread, uint64_t registers[ARCH_REGISTER_COUNT])
{
    const size_t size = ARCH_REGISTER_COUNT * sizeof *registers;

    memcpy(registers,
           driver_thread_of(thread)->block->stack + AGENT_STACK_BYTES - sizeof(uint64_t) - size,
           size);
}

static bool is_agents_or_null(const struct program *program, uintptr_t function)
{
    return !function || is_in_agent(program, function);
}

/* What the agent has filled in, if it has run. */
static bool has_sound_host(const struct program *program, const struct driver_thread *state)
{
    const struct agent_thread_state *block = state->block;
    const struct ledger_callbacks *host = &block->host;
    uintptr_t at = state->block_address;

    return (!*(const volatile uint8_t *)&block->is_ready ||
            ((uintptr_t)block->ledger.host == at + offsetof(struct agent_thread_state, host) &&
             (uintptr_t)block->ledger.rules == at + offsetof(struct agent_thread_state, rules) &&
             is_in_agent(program, (uintptr_t)host->allocate) &&
             is_in_agent(program, (uintptr_t)host->allocate_shared) &&
             is_in_agent(program, (uintptr_t)host->count_inheritors))) &&
           is_agents_or_null(program, (uintptr_t)host->next_number) &&
           is_agents_or_null(program, (uintptr_t)host->call_ended) &&
           is_agents_or_null(program, (uintptr_t)host->call_timed);
}

/* A probe that follows a damaged pointer may crash outside the agent, as if the program were at
 * fault. */
static bool is_intact(const struct program *program, const struct driver_thread *state)
{
    const struct agent_thread_state *block = state->block;

    return block->magic == AGENT_MAGIC && (uintptr_t)block->self == state->block_address &&
           block->stack_top == state->block_address + offsetof(struct agent_thread_state, stack) +
                                   AGENT_STACK_BYTES &&
           block->entry == driver_program_of(program)->agent + agent_header()->entry &&
           (uintptr_t)block->tracer == driver_program_of(program)->tracer &&
           block->records == state->records.address && has_sound_host(program, state);
}

static bool import_ledger(const struct thread *thread, struct ledger *into)
{
    const struct program *program = program_of(thread);
    const struct driver_thread *state = driver_thread_of(thread);
    struct pool_source shared =
        pool_source(program, &state->chunks,
                    state->block_address + offsetof(struct agent_thread_state, ledger));

    return !state->is_scribbled && is_intact(program, state) && ledger_import(into, &shared.source);
}

/* A thread that was asleep may wake meanwhile, and go through a probe. */
bool driver_copy_ledger(struct thread *thread, struct ledger *into)
{
    const struct driver_thread *state = driver_thread_of(thread);
    const volatile uint64_t *interval_began = &state->block->interval_began;
    uint64_t gains[LEDGER_MOST_COLUMNS], began = *interval_began;
    bool is_in_interval = agent_is_in_interval(state);

    if (!import_ledger(thread, into))
        return false;
    if (is_in_interval) {
        readings_peek(thread, gains);
        ledger_advance(into, gains);
    }
    return agent_is_in_interval(state) == is_in_interval && *interval_began == began;
}

/* If the pointers are damaged, that shows when the thread ends. */
void driver_note_inheritors(struct thread *thread, uint32_t row, uint64_t call)
{
    const struct driver_thread *state = driver_thread_of(thread);
    uint64_t account = 0;

    pool_read(&state->chunks, (uintptr_t)state->block->ledger.accounts + row * sizeof account,
              &account, sizeof account);

    void *inheritors = pool_find(
        &state->chunks, account + offsetof(struct ledger_account, inheritors), sizeof call);
    if (inheritors)
        memcpy(inheritors, &call, sizeof call);
}

static bool read_ledger(struct thread *thread, struct ledger *ledger, struct error *err)
{
    struct program *program = program_of(thread);
    struct driver_thread *state = driver_thread_of(thread);
    uint64_t gains[LEDGER_MOST_COLUMNS];

    if (!import_ledger(thread, ledger))
        return driver_fail_as_overwritten(thread, err);
    if (!block_drain(thread, err))
        return false;
    ledger->stamp = state->stopped_ns ? state->stopped_ns : clock_now_ns();
    if (agent_is_in_interval(state)) {
        readings_last_interval(thread, gains);
        ledger_advance(ledger, gains);
    }
    frames_finish(thread, ledger);

    /* A thread that is killed in the agent leaves an action half done. */
    bool is_between_probes =
        thread->tracee.is_loaded && !is_in_agent(program, tracee_pc(&thread->tracee));
    return !is_between_probes || ledger->fault || ledger_adds_up(ledger) ||
           driver_fail_as_overwritten(thread, err);
}

/* A thread that was killed in the midst of a translated block has not run the rest of it. */
static void take_back_unrun(struct thread *thread)
{
    const struct pc_map_entry *pc_entry =
        space_pc_entry(program_of(thread)->space, tracee_pc(&thread->tracee));

    if (pc_entry && thread->tracee.is_loaded)
        driver_uncount(thread, pc_entry);
}

bool block_end(struct thread *thread, struct error *err)
{
    struct run *run = program_of(thread)->run;
    struct ledger *ledger = run_new_ledger(run, thread);
    struct error later;

    take_back_unrun(thread);

    bool ok = read_ledger(thread, ledger, err);
    array_each (chunk, &driver_thread_of(thread)->chunks)
        if (chunk->size >= LARGE_ARENA) /* its counts are about to be copied once more */
            (void)madvise(chunk->bytes, chunk->size, MADV_REMOVE);
    if (ok)
        thread_report(thread, ledger);
    else
        run_lose_counts(run, "the counts of a thread were lost");
    ok = ok && run_check_ledger(ledger, err);
    ok &= heat_end(thread, ok ? err : &later);
    driver_run_of(program_of(thread))->probes += driver_thread_of(thread)->block->probes;
    run_free_ledger(ledger);
    if (thread->tracee.regs.gs_base == driver_thread_of(thread)->block_address)
        thread->tracee.regs.gs_base = 0;
    free_state(thread);
    thread->tracee.regs_changed = true;
    return ok;
}
