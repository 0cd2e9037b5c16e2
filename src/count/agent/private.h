/* What the agent's parts share. They are compiled as one unit, so static names must differ. */
#ifndef FNSTAT_COUNT_AGENT_PRIVATE_H
#define FNSTAT_COUNT_AGENT_PRIVATE_H

#include "count/agent.h"
#include "count/ledger/quick.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define RARE __attribute__((noinline, cold))

/* ---- entry.S ---- */

/* Where it keeps the program's registers. */
enum {
    SAVED_RAX = 0,
    SAVED_RDX = 1,
    SAVED_RCX = 2,
    SAVED_RBX = 3,
    SAVED_RSI = 4,
    SAVED_RDI = 5,
    SAVED_RSP = 7,
    SAVED_R8 = 8,
    SAVED_R10 = 10,
    SAVED_R14 = 14,
};

uint64_t agent_ask(enum agent_request request, uint64_t first, uint64_t second)
    __attribute__((visibility("hidden")));
uint64_t agent_peek(uint64_t address) __attribute__((visibility("hidden")));
uint64_t agent_peek_thread(int64_t offset) __attribute__((visibility("hidden")));
void agent_empty_probe(void) __attribute__((visibility("hidden")));

/* ---- probe.c ---- */

void agent_probe(struct agent_thread_state *block, const uint64_t *registers,
                 const struct agent_step *steps);

/* ---- hooks.c ---- */

void agent_take_hook(struct agent_thread_state *block, const uint64_t *registers,
                     const struct agent_step *step);

/* ---- host.c ---- */

void agent_get_ready(struct agent_thread_state *block);

/* ---- laps.c, and what of it the quick path inlines ---- */

/* The clock has been read as `now`. */
void agent_end_interval(struct agent_thread_state *block, const struct agent_step *steps,
                        uint64_t now);
void agent_mark_and_start_clock(struct agent_thread_state *block);
void agent_calibrate(struct agent_thread_state *block);

QUICK uint64_t read_clock(const struct agent_thread_state *block)
{
    return block->has_no_clock ? block->interval_began : agent_clock_now(&block->clock);
}

QUICK uint64_t less(uint64_t value, uint64_t cost)
{
    return value > cost ? value - cost : 0;
}

QUICK struct quick_columns quick_columns_of(const struct agent_thread_state *block)
{
    return (struct quick_columns){block->clock_columns[0], block->rules.columns - 1};
}

/* Whether nothing but the clocks has changed since the meter was marked. */
QUICK bool is_uneventful(const struct agent_thread_state *block)
{
    return LIKELY(block->is_simple &&
                  meter_signature(&block->meter) == block->meter.marked_signature);
}

/* The mark is checked after the clock is read, so that no switch can come between the two. */
QUICK void begin_interval(struct agent_thread_state *block)
{
    if (LIKELY(block->is_simple))
        block->interval_began = read_clock(block);
    if (!is_uneventful(block))
        agent_mark_and_start_clock(block);
    __atomic_store_n(&block->in_interval, true, __ATOMIC_RELEASE);
}

#endif
