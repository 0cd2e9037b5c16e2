/* Timing an interval inside the target, less what the probes themselves cost. */
#include "private.h"

enum { PROBES_BETWEEN_CALIBRATIONS = 1 << 14 };

static uint64_t read_counter(uint32_t counter)
{
    uint32_t low = 0, high = 0;

    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(counter));
    return (uint64_t)high << 32 | low;
}

static void learn_own_counts(struct agent_thread_state *block, uint64_t wall)
{
    const struct meter *meter = &block->meter;

    if (!block->is_cold && meter->source_count > meter->ring_count) {
        uint64_t gains[LEDGER_MOST_COLUMNS];
        meter_gains(meter, read_counter, wall, gains);
        for (unsigned i = meter->ring_count; i < meter->source_count; i++) {
            unsigned column = meter->sources[i].column;
            if (block->sample_count == 0 || gains[column] < block->own_counts[column])
                block->own_counts[column] = gains[column];
        }
    }

    unsigned at = block->sample_count++;
    for (; at > 0 && block->samples[at - 1] > wall; at--)
        block->samples[at] = block->samples[at - 1];
    block->samples[at] = wall;
}

/* The thread was off its CPU, perhaps only after the clock was read: the meter would then take off
 * time that the interval never had. The other columns keep their first reading, which has less of
 * us. */
static __attribute__((noinline)) void time_again(const struct agent_thread_state *block,
                                                 uint64_t *gains)
{
    const struct meter *meter = &block->meter;
    uint64_t again[LEDGER_MOST_COLUMNS], signature = 0;

    do {
        signature = meter_signature(meter);
        meter_gains(meter, NULL,
                    less(read_clock(block), block->interval_began + block->interval_cost), again);
    } while (meter_signature(meter) != signature);
    for (unsigned column = 0; column < meter->columns; column++)
        if (meter->kinds[column] == METER_CLOCK || meter->kinds[column] == METER_SWITCH_COUNT)
            gains[column] = again[column];
}

static RARE void take_out_delay(struct agent_thread_state *block, uint64_t *gains)
{
    uint64_t on_cpu = block->clock_count ? gains[block->clock_columns[0]] : 0;

    gains[0] = on_cpu + less(gains[0], on_cpu + meter_take_delay(&block->meter, &block->back_at));
}

static __attribute__((noinline)) void end_eventful_interval(struct agent_thread_state *block,
                                                            uint64_t wall)
{
    uint64_t gains[LEDGER_MOST_COLUMNS], net = less(wall, block->interval_cost);
    unsigned last = block->rules.columns - 1;

    if (block->is_cold)
        agent_ask(ASK_END_INTERVAL, net, 0);
    meter_gains(&block->meter, read_counter, net, gains);
    if (!block->is_cold && gains[block->clock_columns[0]] < net)
        time_again(block, gains);
    if (block->back_at.number)
        take_out_delay(block, gains);
    for (unsigned column = 1; !block->is_cold && column < last; column++)
        gains[column] = less(gains[column], block->own_counts[column]);
    gains[last] += block->interval_cost;
    ledger_advance(&block->ledger, gains);
}

void agent_end_interval(struct agent_thread_state *block, const struct agent_step *steps,
                        uint64_t now)
{
    uint64_t wall = less(now, block->interval_began), gain = less(wall, block->interval_cost);

    block->ledger.stamp = now;
    if (steps->flags & AGENT_STEP_EMPTY) {
        learn_own_counts(block, wall);
    } else if (!is_uneventful(block)) {
        end_eventful_interval(block, wall);
    } else if (block->is_quick) {
        quick_advance(&block->ledger, quick_columns_of(block), gain, block->interval_cost);
    } else {
        block->gains[0] = gain;
        for (unsigned i = 0; i < block->clock_count; i++)
            block->gains[block->clock_columns[i]] = gain;
        block->gains[block->rules.columns - 1] = block->interval_cost;
        ledger_advance(&block->ledger, block->gains);
    }
}

__attribute__((noinline)) void agent_mark_and_start_clock(struct agent_thread_state *block)
{
    if (block->is_cold && !block->is_calibrating)
        agent_ask(ASK_BEGIN_INTERVAL, 0, 0);
    block->back_at.number = 0; /* an empty interval does not take it */
    do {
        meter_mark(&block->meter, read_counter);
        block->interval_began = read_clock(block);
    } while (meter_signature(&block->meter) != block->meter.marked_signature);
}

/* An interval between two probes that do nothing is all our own cost. The first of them ends no
 * interval. After a signal the tracer steps us through them all, so then the next probe tries
 * again. */
RARE void agent_calibrate(struct agent_thread_state *block)
{
    uint64_t changes = block->meter.changes;

    if (!block->is_raw && !block->has_no_clock) {
        block->is_calibrating = true;
        block->sample_count = 0;
        for (unsigned i = 0; i <= AGENT_COST_SAMPLES && block->meter.changes == changes; i++)
            agent_empty_probe();
        block->in_interval = block->is_calibrating = false;
        if (block->meter.changes != changes)
            return;
        block->interval_cost = block->samples[AGENT_COST_SAMPLES / 2];
    }
    block->calibrate_at = block->probes + PROBES_BETWEEN_CALIBRATIONS;
}
