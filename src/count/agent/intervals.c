#include "intervals.h"

enum { PROBES_BETWEEN_CALIBRATIONS = 1 << 14 };

static void learn_costs(struct agent_thread_state *state, uint64_t wall)
{
    const struct counter_reader *reader = &state->reader;

    if (!state->updates.tracer_reads && reader->source_count > reader->ring_count) {
        uint64_t gains[LEDGER_MOST_COLUMNS];
        reader_gains(reader, arch_read_counter, wall, gains);
        for (unsigned i = reader->ring_count; i < reader->source_count; i++) {
            unsigned column = reader->sources[i].column;
            if (state->own.sample_count == 0 || gains[column] < state->own.costs[column])
                state->own.costs[column] = gains[column];
        }
    }

    unsigned at = state->own.sample_count++;
    for (; at > 0 && state->own.samples[at - 1] > wall; at--)
        state->own.samples[at] = state->own.samples[at - 1];
    state->own.samples[at] = wall;
}

/* The thread was off its CPU, perhaps only after the clock was read: the reader would then take off
 * time that the interval never had. The other columns keep their first reading, which has less of
 * us. */
static __attribute__((noinline)) void time_again(const struct agent_thread_state *state,
                                                 uint64_t *gains)
{
    const struct counter_reader *reader = &state->reader;
    uint64_t again[LEDGER_MOST_COLUMNS], signature = 0;

    do {
        signature = reader_signature(reader);
        reader_gains(reader, NULL, less(read_clock(state), state->own.interval_began), again);
    } while (reader_signature(reader) != signature);
    for (unsigned column = 0; column < reader->columns; column++)
        if (reader->kinds[column] == READER_CLOCK || reader->kinds[column] == READER_SWITCH_COUNT)
            gains[column] = again[column];
}

static RARE void take_out_delay(struct agent_thread_state *state, uint64_t *gains)
{
    uint64_t on_cpu = state->settings.clock_count ? gains[state->settings.clock_columns[0]] : 0;

    gains[0] = on_cpu +
               less(gains[0], on_cpu + reader_take_delay(&state->reader, &state->exchange.back_at));
}

static void advance(struct agent_thread_state *state, uint64_t *gains)
{
    ledger_subtract_overhead(&state->settings.rules, gains, state->own.costs, NULL);
    ledger_advance(&state->ledger, gains);
}

static __attribute__((noinline)) void end_eventful_interval(struct agent_thread_state *state,
                                                            uint64_t wall)
{
    uint64_t gains[LEDGER_MOST_COLUMNS];

    if (state->updates.tracer_reads)
        agent_ask(ASK_END_INTERVAL, wall, 0);
    reader_gains(&state->reader, arch_read_counter, wall, gains);
    if (!state->updates.tracer_reads && gains[state->settings.clock_columns[0]] < wall)
        time_again(state, gains);
    if (state->exchange.back_at.number)
        take_out_delay(state, gains);
    /* The hardware's costs are those of our own readings, so the tracer's do not pay them. */
    for (unsigned column = 1; state->updates.tracer_reads && column < state->reader.columns;
         column++)
        if (state->reader.kinds[column] != READER_CLOCK)
            gains[column] += state->own.costs[column];
    advance(state, gains);
}

static void set_clocks(const struct agent_thread_state *state, uint64_t *columns, uint64_t value)
{
    columns[0] = value;
    for (unsigned i = 0; i < state->settings.clock_count; i++)
        columns[state->settings.clock_columns[i]] = value;
}

void agent_end_interval(struct agent_thread_state *state, bool is_empty, uint64_t now)
{
    uint64_t wall = less(now, state->own.interval_began);

    state->ledger.stamp = now;
    if (is_empty) {
        learn_costs(state, wall);
    } else if (!is_uneventful(state)) {
        end_eventful_interval(state, wall);
    } else if (state->own.is_quick) {
        quick_advance(&state->ledger, quick_columns_of(state), less(wall, state->own.costs[0]),
                      state->own.costs[0]);
    } else {
        set_clocks(state, state->own.gains, wall);
        state->own.gains[state->settings.rules.columns - 1] = 0;
        advance(state, state->own.gains);
    }
}

__attribute__((noinline)) void agent_mark_and_start_clock(struct agent_thread_state *state)
{
    if (state->updates.tracer_reads && !state->own.is_calibrating)
        agent_ask(ASK_BEGIN_INTERVAL, 0, 0);
    state->exchange.back_at.number = 0; /* an empty interval does not take it */
    do {
        reader_mark(&state->reader, arch_read_counter);
        state->own.interval_began = read_clock(state);
    } while (reader_signature(&state->reader) != state->reader.marked_signature);
}

/* An interval between two probes that do nothing is all our own cost. The first of them ends no
 * interval. After a signal the tracer steps us through them all, so then the next probe tries
 * again. */
RARE void agent_calibrate(struct agent_thread_state *state)
{
    uint64_t changes = state->reader.changes;

    if (!state->settings.is_raw && !state->updates.has_no_clock) {
        state->own.is_calibrating = true;
        state->own.sample_count = 0;
        for (unsigned i = 0; i <= AGENT_COST_SAMPLES && state->reader.changes == changes; i++)
            agent_empty_probe();
        state->own.in_interval = state->own.is_calibrating = false;
        if (state->reader.changes != changes)
            return;
        set_clocks(state, state->own.costs, state->own.samples[AGENT_COST_SAMPLES / 2]);
    }
    state->own.calibrate_at = state->own.probes + PROBES_BETWEEN_CALIBRATIONS;
}
