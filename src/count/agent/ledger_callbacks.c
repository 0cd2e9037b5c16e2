/* What a ledger needs from its surroundings, inside the target. */
#include "private.h"

enum { ALIGNMENT = 16 };

static struct agent_thread_state *block_of(struct ledger *ledger)
{
    return (struct agent_thread_state *)((char *)ledger -
                                         offsetof(struct agent_thread_state, ledger));
}

static void *allocate(struct ledger *ledger, size_t size)
{
    struct agent_thread_state *block = block_of(ledger);

    size = (size + ALIGNMENT - 1) & -(size_t)ALIGNMENT;
    if (block->free_end - block->free < size && !agent_ask(ASK_MEMORY, size, 0))
        return NULL;
    block->free += size;
    return (void *)(block->free - size);
}

static void *allocate_shared(struct ledger *ledger, size_t size)
{
    (void)ledger;
    return (void *)agent_ask(ASK_SHARED_MEMORY, size, 0);
}

static void count_inheritors(struct ledger *ledger, uint64_t call, uint64_t *columns)
{
    struct agent_thread_state *block = block_of(ledger);

    agent_ask(ASK_INHERITORS, call, 0);
    for (unsigned column = 0; column < block->rules.columns; column++)
        columns[column] = block->inheritors_counts[column];
}

static uint64_t next_number(struct ledger *ledger, uint32_t region)
{
    struct agent_thread_state *block = block_of(ledger);
    uint64_t *number = &block->call_numbers[region];

    /* Only reading it keeps threads from fighting over the cache line. */
    if (block->numbering == NUMBER_UNTIL_SKIPPED &&
        __atomic_load_n(number, __ATOMIC_RELAXED) >= block->rules.skip)
        return UINT64_MAX;
    return __atomic_add_fetch(number, 1, __ATOMIC_RELAXED);
}

static size_t largest_record(const struct agent_thread_state *block)
{
    return sizeof(struct agent_record) + block->rules.columns * sizeof(uint64_t);
}

static struct agent_record *next_record(const struct agent_thread_state *block)
{
    return (struct agent_record *)(block->records + block->records_used);
}

/* There is always room for one more, as the tracer is asked to empty them in time. */
static void commit_record(struct agent_thread_state *block, size_t size)
{
    __atomic_store_n(&block->records_used, block->records_used + size, __ATOMIC_RELEASE);
    if (block->records_used + largest_record(block) > block->records_size &&
        !agent_ask(ASK_DRAIN, 0, 0))
        block->records_used = 0;
}

static void call_ended(struct ledger *ledger, const struct ledger_account *account,
                       enum ledger_ending ending)
{
    struct agent_thread_state *block = block_of(ledger);
    struct agent_record *record = next_record(block);
    uint64_t *columns = (uint64_t *)(record + 1);

    *record = (struct agent_record){account->region, ending, true, account->number, ledger->stamp};
    for (unsigned column = 0; column < block->rules.columns; column++)
        columns[column] = ledger_call_value(account, column);
    commit_record(block, largest_record(block));
}

static void call_timed(struct ledger *ledger, uint32_t region, uint64_t began, uint64_t ended,
                       enum ledger_ending ending)
{
    struct agent_thread_state *block = block_of(ledger);

    *next_record(block) = (struct agent_record){region, ending, false, began, ended};
    commit_record(block, sizeof(struct agent_record));
}

/* Every page of the block is touched now, so that none faults within an interval. */
RARE void agent_get_ready(struct agent_thread_state *block)
{
    for (size_t at = 0; at < sizeof *block; at += METER_PAGE)
        __atomic_fetch_or((char *)block + at, 0, __ATOMIC_RELAXED);
    block->host.allocate = allocate;
    block->host.allocate_shared = allocate_shared;
    block->host.count_inheritors = count_inheritors;
    block->host.next_number = block->numbering == NUMBER_IN_THREAD ? NULL : next_number;
    block->host.call_ended = block->wants_calls ? call_ended : NULL;
    block->host.call_timed = block->wants_times ? call_timed : NULL;
    block->ledger.host = &block->host;
    block->ledger.rules = &block->rules;
    block->is_quick = quick_is_allowed(&block->ledger) && block->clock_count <= 1;
    PUBLISH(block->is_ready, true);
}
