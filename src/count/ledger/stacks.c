/* The table of suspended stacks, by the stack pointer that each was left at.
 *
 * Only the thread that leaves or resumes a stack touches its slot and records. So the only races
 * are for free slots and spare records. Nothing is unmapped, so a stale pointer can be read. */
#include "frames.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define SWAP_IF(place, expected, value)                                                            \
    __atomic_compare_exchange_n(&(place), &(expected), value, false, __ATOMIC_ACQ_REL,             \
                                __ATOMIC_ACQUIRE)

/* A user address has 47 bits, and a record's low four are 0. */
enum { RECORD_ALIGNMENT = 16, TAG_SHIFT = 43, FIRST_BATCH = 16 << 10, MOST_DOUBLINGS = 8 };

_Static_assert(sizeof(struct ledger_bucket) <=
                   sizeof(struct ledger_suspended) + 3 * sizeof(uint64_t),
               "a record, which has at least three columns, can serve as a bucket");

static struct ledger_suspended *first_spare(uint64_t spare)
{
    return (struct ledger_suspended *)((spare & (((uint64_t)1 << TAG_SHIFT) - 1)) *
                                       RECORD_ALIGNMENT);
}

static uint64_t with_first(uint64_t spare, const struct ledger_suspended *first)
{
    return ((spare >> TAG_SHIFT) + 1) << TAG_SHIFT | (uintptr_t)first / RECORD_ALIGNMENT;
}

void stacks_give_back(struct ledger *ledger, struct ledger_suspended *record)
{
    uint64_t spare = LOAD(ledger->stacks->spare);

    do
        record->above = first_spare(spare);
    while (!SWAP_IF(ledger->stacks->spare, spare, with_first(spare, record)));
}

static bool add_records(struct ledger *ledger)
{
    uint64_t batches =
        ledger->stacks ? __atomic_add_fetch(&ledger->stacks->batches, 1, __ATOMIC_RELAXED) : 0;
    size_t bytes = (size_t)FIRST_BATCH << (batches < MOST_DOUBLINGS ? batches : MOST_DOUBLINGS);
    size_t size = (suspended_size(ledger) + RECORD_ALIGNMENT - 1) & -(size_t)RECORD_ALIGNMENT;
    char *batch = ledger->callbacks->allocate_shared(ledger, bytes);

    if (!batch)
        ledger->fault = LEDGER_OUT_OF_MEMORY;
    for (size_t at = 0; batch && at + size <= bytes; at += size)
        stacks_give_back(ledger, (struct ledger_suspended *)(batch + at));
    return batch;
}

struct ledger_suspended *stacks_take_record(struct ledger *ledger)
{
    for (;;) {
        uint64_t spare = ledger->stacks ? LOAD(ledger->stacks->spare) : 0;
        struct ledger_suspended *record = first_spare(spare);
        if (record && SWAP_IF(ledger->stacks->spare, spare, with_first(spare, record->above)))
            return record;
        if (!record && !add_records(ledger))
            return NULL;
    }
}

static struct ledger_bucket *bucket_of(const struct ledger *ledger, uint64_t stack_pointer)
{
    uint64_t hash = stack_pointer / STACKS_REACH * 0x9e3779b97f4a7c15U;

    return &ledger->stacks->buckets[(hash >> 32) * LEDGER_STACK_BUCKETS >> 32];
}

static struct ledger_bucket *next_bucket(struct ledger *ledger, struct ledger_bucket *full)
{
    struct ledger_bucket *next = LOAD(full->next);
    struct ledger_suspended *record = next ? NULL : stacks_take_record(ledger);

    if (!record)
        return next;

    struct ledger_bucket *added = (struct ledger_bucket *)record;
    for (unsigned i = 0; i < LEDGER_BUCKET_SLOTS; i++)
        PUBLISH(added->slots[i].stack_pointer, 0);
    PUBLISH(added->next, NULL);
    if (SWAP_IF(full->next, next, added))
        return added;
    stacks_give_back(ledger, record);
    return next;
}

void stacks_put(struct ledger *ledger, uint64_t stack_pointer, struct ledger_suspended *frames)
{
    __atomic_add_fetch(&ledger->stacks->count, 1, __ATOMIC_RELAXED);
    for (struct ledger_bucket *bucket = bucket_of(ledger, stack_pointer); bucket;
         bucket = next_bucket(ledger, bucket)) {
        for (struct ledger_slot *slot = bucket->slots; slot < bucket->slots + LEDGER_BUCKET_SLOTS;
             slot++) {
            uint64_t held = LOAD(slot->stack_pointer);
            if (held || !SWAP_IF(slot->stack_pointer, held, STACKS_CLAIMED))
                continue;
            slot->frames = frames;
            PUBLISH(slot->stack_pointer, stack_pointer);
            return;
        }
    }
}

static struct ledger_slot *find_in_chain(struct ledger_bucket *bucket, uint64_t low, uint64_t high)
{
    struct ledger_slot *nearest = NULL;

    for (; bucket; bucket = LOAD(bucket->next)) {
        for (struct ledger_slot *slot = bucket->slots; slot < bucket->slots + LEDGER_BUCKET_SLOTS;
             slot++) {
            uint64_t held = LOAD(slot->stack_pointer);
            if (held < low || held > high)
                continue;
            if (held == high)
                return slot;
            nearest = slot;
            low = held;
        }
    }
    return nearest;
}

struct ledger_slot *stacks_find(const struct ledger *ledger, uint64_t low, uint64_t high)
{
    if (!ledger->stacks || !LOAD(ledger->stacks->count) || low <= STACKS_CLAIMED || low > high)
        return NULL;

    struct ledger_slot *slot = find_in_chain(bucket_of(ledger, high), low, high);
    if (slot || low / STACKS_REACH == high / STACKS_REACH)
        return slot;
    return find_in_chain(bucket_of(ledger, low), low, high);
}

struct ledger_suspended *stacks_remove(struct ledger *ledger, struct ledger_slot *slot)
{
    uint64_t held = LOAD(slot->stack_pointer);
    struct ledger_suspended *frames = slot->frames;

    if (held <= STACKS_CLAIMED || !SWAP_IF(slot->stack_pointer, held, 0))
        return NULL;
    __atomic_sub_fetch(&ledger->stacks->count, 1, __ATOMIC_RELAXED);
    return frames;
}
