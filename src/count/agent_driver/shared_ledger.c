#include "shared_ledger.h"

#include "pool.h"
#include "readings.h"

#include <string.h>
#include <sys/param.h>

/* For importing what lies at an address in some chunks. */
struct pool_source {
    struct ledger_source source;
    const chunk_list *chunks;
};

static bool fetch(const struct ledger_source *source, const void *from, void *to, size_t size)
{
    return pool_read(((const struct pool_source *)source)->chunks, (uintptr_t)from, to, size);
}

static struct pool_source pool_source(const struct program *program, const chunk_list *chunks,
                                      uint64_t address)
{
    size_t bytes = 0;

    array_each (chunk, chunks)
        bytes += chunk->size;
    return (struct pool_source){
        {(void *)address, fetch, bytes, (uint32_t)program->run->catalog.rows.count}, chunks};
}

static size_t record_size(const struct run *run, bool has_columns)
{
    return sizeof(struct agent_record) + (has_columns ? run->rules.columns * sizeof(uint64_t) : 0);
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

bool shared_ledger_drain(struct thread *thread, struct error *err)
{
    const struct run *run = program_of(thread)->run;
    struct driver_thread *state = driver_thread_of(thread);
    const char *bytes = state->records.bytes;
    uint64_t used = state->shared->exchange.records_used;

    state->shared->exchange.records_used = 0;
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

static bool read_frame(const struct thread *thread, const void *from, struct ledger_frame *frame)
{
    return pool_read(&driver_thread_of(thread)->chunks, (uintptr_t)from, frame, sizeof *frame);
}

uint64_t driver_innermost(const struct thread *thread)
{
    struct ledger_frame frame;

    if (!read_frame(thread, driver_thread_of(thread)->shared->ledger.top, &frame))
        return thread->inheritor != NULL;
    return ledger_frame_id(&frame);
}

bool driver_may_return_to(const struct thread *thread, uint64_t address)
{
    enum { MOST_FRAMES = 256 };
    struct ledger_frame frame = {.below = driver_thread_of(thread)->shared->ledger.top};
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

static bool is_agents_or_null(const struct program *program, uintptr_t function)
{
    return !function || is_in_agent(program, function);
}

/* What the agent has filled in, if it has run. */
static bool has_sound_callbacks(const struct program *program, const struct driver_thread *state)
{
    const struct agent_thread_state *shared = state->shared;
    const struct ledger_callbacks *callbacks = &shared->callbacks;

    return (!*(const volatile uint8_t *)&shared->own.is_ready ||
            ((uintptr_t)shared->ledger.callbacks == ADDRESS_OF(state, callbacks) &&
             (uintptr_t)shared->ledger.rules == ADDRESS_OF(state, settings.rules) &&
             is_in_agent(program, (uintptr_t)callbacks->allocate) &&
             is_in_agent(program, (uintptr_t)callbacks->allocate_shared) &&
             is_in_agent(program, (uintptr_t)callbacks->count_inheritors))) &&
           is_agents_or_null(program, (uintptr_t)callbacks->next_number) &&
           is_agents_or_null(program, (uintptr_t)callbacks->call_ended) &&
           is_agents_or_null(program, (uintptr_t)callbacks->call_timed);
}

/* A probe that follows a damaged pointer may crash outside the agent, as if the program were at
 * fault. */
static bool is_intact(const struct program *program, const struct driver_thread *state)
{
    const struct agent_thread_state *shared = state->shared;

    return shared->arch.magic == AGENT_MAGIC && shared->arch.self == state->address &&
           shared->arch.stack_top == ADDRESS_OF(state, stack) + AGENT_STACK_BYTES &&
           shared->arch.entry == driver_program_of(program)->agent + agent_header()->entry &&
           shared->arch.tracer == driver_program_of(program)->tracer &&
           shared->settings.records == state->records.address &&
           has_sound_callbacks(program, state);
}

static bool import_ledger(const struct thread *thread, struct ledger *into)
{
    const struct program *program = program_of(thread);
    const struct driver_thread *state = driver_thread_of(thread);
    struct pool_source from = pool_source(program, &state->chunks, ADDRESS_OF(state, ledger));

    return !state->is_overwritten && is_intact(program, state) && ledger_import(into, &from.source);
}

/* A thread that was asleep may wake meanwhile, and go through a probe. */
bool driver_copy_ledger(struct thread *thread, struct ledger *into)
{
    const struct driver_thread *state = driver_thread_of(thread);
    const volatile uint64_t *interval_began = &state->shared->own.interval_began;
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

    pool_read(&state->chunks, (uintptr_t)state->shared->ledger.accounts + row * sizeof account,
              &account, sizeof account);

    void *inheritors = pool_find(
        &state->chunks, account + offsetof(struct ledger_account, inheritors), sizeof call);
    if (inheritors)
        memcpy(inheritors, &call, sizeof call);
}

bool shared_ledger_finish(struct thread *thread, struct ledger *ledger, struct error *err)
{
    struct program *program = program_of(thread);
    struct driver_thread *state = driver_thread_of(thread);
    uint64_t gains[LEDGER_MOST_COLUMNS];

    if (!import_ledger(thread, ledger))
        return driver_fail_as_overwritten(thread, err);
    if (!shared_ledger_drain(thread, err))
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

bool driver_end_stacks(struct thread *thread, struct ledger *into, struct error *err)
{
    struct program *program = program_of(thread);
    const chunk_list *chunks = &driver_program_of(program)->stacks;

    if (!chunks->count)
        return true;

    struct pool_source from = pool_source(program, chunks, chunks->items[0].address);
    into->stamp = agent_clock_now(&driver_run_of(program)->clock);
    if (!ledger_import_stacks(into, &from.source)) {
        run_lose_counts(program->run, "the counts of a suspended fiber or goroutine were lost");
        return driver_fail_as_overwritten(thread, err);
    }
    memset(stacks_of(program), 0, sizeof(struct ledger_stacks));
    return run_check_ledger(into, err);
}
