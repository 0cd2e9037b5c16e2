#include "ledger_callbacks.h"

#include "count/ledger/quick.h"

enum { ALIGNMENT = 16 };

static struct agent_thread_state *state_of(struct ledger *ledger)
{
    return (struct agent_thread_state *)((char *)ledger -
                                         offsetof(struct agent_thread_state, ledger));
}

static void *allocate(struct ledger *ledger, size_t size)
{
    struct agent_thread_state *state = state_of(ledger);

    size = (size + ALIGNMENT - 1) & -(size_t)ALIGNMENT;
    if (state->exchange.free_end - state->exchange.free < size && !agent_ask(ASK_MEMORY, size, 0))
        return NULL;
    state->exchange.free += size;
    return (void *)(state->exchange.free - size);
}

static void *allocate_shared(struct ledger *ledger, size_t size)
{
    (void)ledger;
    return (void *)agent_ask(ASK_SHARED_MEMORY, size, 0);
}

static void count_inheritors(struct ledger *ledger, uint64_t call, uint64_t *columns)
{
    struct agent_thread_state *state = state_of(ledger);

    agent_ask(ASK_INHERITORS, call, 0);
    for (unsigned column = 0; column < state->settings.rules.columns; column++)
        columns[column] = state->updates.inheritors_counts[column];
}

static uint64_t next_number(struct ledger *ledger, uint32_t region)
{
    struct agent_thread_state *state = state_of(ledger);
    uint64_t *number = &state->updates.call_numbers[region];

    /* Only reading it keeps threads from fighting over the cache line. */
    if (state->settings.numbering == NUMBER_UNTIL_SKIPPED &&
        __atomic_load_n(number, __ATOMIC_RELAXED) >= state->settings.rules.skip)
        return UINT64_MAX;
    return __atomic_add_fetch(number, 1, __ATOMIC_RELAXED);
}

static size_t largest_record(const struct agent_thread_state *state)
{
    return sizeof(struct agent_record) + state->settings.rules.columns * sizeof(uint64_t);
}

static struct agent_record *next_record(const struct agent_thread_state *state)
{
    return (struct agent_record *)(state->settings.records + state->exchange.records_used);
}

/* There is always room for one more, as the tracer is asked to empty them in time. */
static void commit_record(struct agent_thread_state *state, size_t size)
{
    __atomic_store_n(&state->exchange.records_used, state->exchange.records_used + size,
                     __ATOMIC_RELEASE);
    if (state->exchange.records_used + largest_record(state) > state->settings.records_size &&
        !agent_ask(ASK_DRAIN, 0, 0))
        state->exchange.records_used = 0;
}

static void call_ended(struct ledger *ledger, const struct ledger_account *account,
                       enum ledger_ending ending)
{
    struct agent_thread_state *state = state_of(ledger);
    struct agent_record *record = next_record(state);
    uint64_t *columns = (uint64_t *)(record + 1);

    *record = (struct agent_record){account->region, ending, true, account->number, ledger->stamp};
    for (unsigned column = 0; column < state->settings.rules.columns; column++)
        columns[column] = ledger_call_value(account, column);
    commit_record(state, largest_record(state));
}

static void call_timed(struct ledger *ledger, uint32_t region, uint64_t began, uint64_t ended,
                       enum ledger_ending ending)
{
    struct agent_thread_state *state = state_of(ledger);

    *next_record(state) = (struct agent_record){region, ending, false, began, ended};
    commit_record(state, sizeof(struct agent_record));
}

/* Every page of the state is touched now, so that none faults within an interval. */
void agent_get_ready(struct agent_thread_state *state)
{
    for (size_t at = 0; at < sizeof *state; at += READER_PAGE)
        __atomic_fetch_or((char *)state + at, 0, __ATOMIC_RELAXED);
    state->callbacks.allocate = allocate;
    state->callbacks.allocate_shared = allocate_shared;
    state->callbacks.count_inheritors = count_inheritors;
    state->callbacks.next_number =
        state->settings.numbering == NUMBER_IN_THREAD ? NULL : next_number;
    state->callbacks.call_ended = state->settings.wants_calls ? call_ended : NULL;
    state->callbacks.call_timed = state->settings.wants_times ? call_timed : NULL;
    state->ledger.callbacks = &state->callbacks;
    state->ledger.rules = &state->settings.rules;
    state->own.is_quick = quick_is_allowed(&state->ledger) && state->settings.clock_count <= 1;
    PUBLISH(state->own.is_ready, true);
}
