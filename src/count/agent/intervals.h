/* Timing an interval inside the target, less what the probes themselves cost. What the quick path
 * needs is inline. The agent is compiled as one unit, so its static names must all differ. */
#pragma once

#include "count/agent.h"
#include "count/ledger/quick.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define RARE __attribute__((noinline, cold))

/* The clock has been read as `now`. An empty interval is one of agent_calibrate's. */
void agent_end_interval(struct agent_thread_state *state, bool is_empty, uint64_t now);
void agent_mark_and_start_clock(struct agent_thread_state *state);
void agent_calibrate(struct agent_thread_state *state);

QUICK uint64_t read_clock(const struct agent_thread_state *state)
{
    return state->updates.has_no_clock ? state->own.interval_began
                                       : agent_clock_now(&state->settings.clock);
}

QUICK uint64_t less(uint64_t value, uint64_t cost)
{
    return value > cost ? value - cost : 0;
}

QUICK struct quick_columns quick_columns_of(const struct agent_thread_state *state)
{
    return (struct quick_columns){state->settings.clock_columns[0],
                                  state->settings.rules.columns - 1};
}

/* Whether nothing but the clocks has changed since the reader was marked. */
QUICK bool is_uneventful(const struct agent_thread_state *state)
{
    return LIKELY(state->updates.is_simple &&
                  reader_signature(&state->reader) == state->reader.marked_signature);
}

/* The mark is checked after the clock is read, so that no switch can come between the two. */
QUICK void begin_interval(struct agent_thread_state *state)
{
    if (LIKELY(state->updates.is_simple))
        state->own.interval_began = read_clock(state);
    if (!is_uneventful(state))
        agent_mark_and_start_clock(state);
    __atomic_store_n(&state->own.in_interval, true, __ATOMIC_RELEASE);
}
