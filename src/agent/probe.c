/* What a probe does inside the target. */
#include "../ledger/quick.h"
#include "agent.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define RARE __attribute__((noinline, cold))

enum { PROBES_BETWEEN_CALIBRATIONS = 1 << 14, SAVED_RSP = 7, SAVED_R14 = 14, ALIGNMENT = 16 };

/* In entry.S. */
uint64_t agent_ask(enum agent_request request, uint64_t first, uint64_t second)
    __attribute__((visibility("hidden")));
uint64_t agent_peek(uint64_t address) __attribute__((visibility("hidden")));
void agent_empty_probe(void) __attribute__((visibility("hidden")));
void agent_probe(struct agent_block *block, const uint64_t *registers,
                 const struct agent_step *steps);

static struct agent_block *block_of(struct ledger *ledger)
{
    return (struct agent_block *)((char *)ledger - offsetof(struct agent_block, ledger));
}

/* ---- The ledger's host ---- */

static void *allocate(struct ledger *ledger, size_t size)
{
    struct agent_block *block = block_of(ledger);

    size = (size + ALIGNMENT - 1) & -(size_t)ALIGNMENT;
    if (block->free_end - block->free < size && !agent_ask(ASK_MEMORY, size, 0))
        return NULL;
    block->free += size;
    return (void *)(block->free - size);
}

static uint64_t next_number(struct ledger *ledger, uint32_t region)
{
    struct agent_block *block = block_of(ledger);
    uint64_t *number = &block->call_numbers[region];

    /* Only reading it keeps threads from fighting over the cache line. */
    if (block->numbering == NUMBER_UNTIL_SKIPPED &&
        __atomic_load_n(number, __ATOMIC_RELAXED) >= block->rules.skip)
        return UINT64_MAX;
    return __atomic_add_fetch(number, 1, __ATOMIC_RELAXED);
}

static size_t largest_record(const struct agent_block *block)
{
    return sizeof(struct agent_record) + block->rules.columns * sizeof(uint64_t);
}

static struct agent_record *next_record(const struct agent_block *block)
{
    return (struct agent_record *)(block->records + block->records_used);
}

/* There is always room for one more, as the tracer is asked to empty them in time. */
static void commit_record(struct agent_block *block, size_t size)
{
    __atomic_store_n(&block->records_used, block->records_used + size, __ATOMIC_RELEASE);
    if (block->records_used + largest_record(block) > block->records_size)
        agent_ask(ASK_DRAIN, 0, 0);
}

static void call_ended(struct ledger *ledger, const struct ledger_account *account,
                       enum ledger_ending ending)
{
    struct agent_block *block = block_of(ledger);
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
    struct agent_block *block = block_of(ledger);

    *next_record(block) = (struct agent_record){region, ending, false, began, ended};
    commit_record(block, sizeof(struct agent_record));
}

/* ---- Laps ---- */

static uint64_t read_counter(uint32_t counter)
{
    uint32_t low = 0, high = 0;

    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(counter));
    return (uint64_t)high << 32 | low;
}

static uint64_t read_clock(const struct agent_block *block)
{
    return block->has_no_clock ? block->lap_began : agent_clock_now(&block->clock);
}

static uint64_t less(uint64_t value, uint64_t cost)
{
    return value > cost ? value - cost : 0;
}

static void learn_own_counts(struct agent_block *block, uint64_t wall)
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
 * time that the lap never had. The other columns keep their first reading, which has less of us. */
static __attribute__((noinline)) void time_again(const struct agent_block *block, uint64_t *gains)
{
    const struct meter *meter = &block->meter;
    uint64_t again[LEDGER_MOST_COLUMNS], signature = 0;

    do {
        signature = meter_signature(meter);
        meter_gains(meter, NULL, less(read_clock(block), block->lap_began + block->lap_cost),
                    again);
    } while (meter_signature(meter) != signature);
    for (unsigned column = 0; column < meter->columns; column++)
        if (meter->kinds[column] == METER_CLOCK || meter->kinds[column] == METER_SWITCH_COUNT)
            gains[column] = again[column];
}

static RARE void take_out_delay(struct agent_block *block, uint64_t *gains)
{
    uint64_t on_cpu = block->clock_count ? gains[block->clock_columns[0]] : 0;

    gains[0] = on_cpu + less(gains[0], on_cpu + meter_take_delay(&block->meter, &block->back_at));
}

static __attribute__((noinline)) void end_eventful_lap(struct agent_block *block, uint64_t wall)
{
    uint64_t gains[LEDGER_MOST_COLUMNS], net = less(wall, block->lap_cost);
    unsigned last = block->rules.columns - 1;

    if (block->is_cold)
        agent_ask(ASK_END_LAP, net, 0);
    meter_gains(&block->meter, read_counter, net, gains);
    if (!block->is_cold && gains[block->clock_columns[0]] < net)
        time_again(block, gains);
    if (block->back_at.number)
        take_out_delay(block, gains);
    for (unsigned column = 1; !block->is_cold && column < last; column++)
        gains[column] = less(gains[column], block->own_counts[column]);
    gains[last] += block->lap_cost;
    ledger_advance(&block->ledger, gains);
}

static struct quick_columns quick_columns_of(const struct agent_block *block)
{
    return (struct quick_columns){block->clock_columns[0], block->rules.columns - 1};
}

/* Whether nothing but the clocks has changed since the meter was marked. */
QUICK bool is_uneventful(const struct agent_block *block)
{
    return LIKELY(block->is_simple &&
                  meter_signature(&block->meter) == block->meter.marked_signature);
}

static void end_lap(struct agent_block *block, const struct agent_step *steps, uint64_t now)
{
    uint64_t wall = less(now, block->lap_began), gain = less(wall, block->lap_cost);

    block->ledger.stamp = now;
    if (steps->flags & AGENT_STEP_EMPTY) {
        learn_own_counts(block, wall);
    } else if (!is_uneventful(block)) {
        end_eventful_lap(block, wall);
    } else if (block->is_quick) {
        quick_advance(&block->ledger, quick_columns_of(block), gain, block->lap_cost);
    } else {
        block->gains[0] = gain;
        for (unsigned i = 0; i < block->clock_count; i++)
            block->gains[block->clock_columns[i]] = gain;
        block->gains[block->rules.columns - 1] = block->lap_cost;
        ledger_advance(&block->ledger, block->gains);
    }
}

static __attribute__((noinline)) void mark_and_start_clock(struct agent_block *block)
{
    if (block->is_cold && !block->is_calibrating)
        agent_ask(ASK_BEGIN_LAP, 0, 0);
    block->back_at.number = 0; /* an empty lap does not take it */
    do {
        meter_mark(&block->meter, read_counter);
        block->lap_began = read_clock(block);
    } while (meter_signature(&block->meter) != block->meter.marked_signature);
}

/* The mark is checked after the clock is read, so that no switch can come between the two. */
QUICK void begin_lap(struct agent_block *block)
{
    if (LIKELY(block->is_simple))
        block->lap_began = read_clock(block);
    if (!is_uneventful(block))
        mark_and_start_clock(block);
    __atomic_store_n(&block->in_lap, true, __ATOMIC_RELEASE);
}

/* A lap between two probes that do nothing is all our own cost. The first of them ends no lap.
 * After a signal the tracer steps us through them all, so then the next probe tries again. */
static RARE void calibrate(struct agent_block *block)
{
    uint64_t changes = block->meter.changes;

    if (!block->is_raw && !block->has_no_clock) {
        block->is_calibrating = true;
        block->sample_count = 0;
        for (unsigned i = 0; i <= AGENT_COST_SAMPLES && block->meter.changes == changes; i++)
            agent_empty_probe();
        block->in_lap = block->is_calibrating = false;
        if (block->meter.changes != changes)
            return;
        block->lap_cost = block->samples[AGENT_COST_SAMPLES / 2];
    }
    block->calibrate_at = block->probes + PROBES_BETWEEN_CALIBRATIONS;
}

/* Every page of the block is touched now, so that none faults within a lap. */
static RARE void get_ready(struct agent_block *block)
{
    for (size_t at = 0; at < sizeof *block; at += METER_PAGE)
        __atomic_fetch_or((char *)block + at, 0, __ATOMIC_RELAXED);
    block->host.allocate = allocate;
    block->host.next_number = block->numbering == NUMBER_IN_THREAD ? NULL : next_number;
    block->host.call_ended = block->wants_calls ? call_ended : NULL;
    block->host.call_timed = block->wants_times ? call_timed : NULL;
    block->ledger.host = &block->host;
    block->ledger.rules = &block->rules;
    block->is_quick = quick_is_allowed(&block->ledger) && block->clock_count <= 1;
    PUBLISH(block->is_ready, true);
}

/* ---- Steps ---- */

static uint64_t look_up(const struct agent_block *block, uint64_t key)
{
    for (uint32_t slot = agent_watch_slot(key), tries = 0; tries < AGENT_WATCH_SLOTS; tries++) {
        uint64_t known = block->watched[(slot + tries) % AGENT_WATCH_SLOTS];
        if (!known || (known & ~AGENT_UNWATCHABLE) == key)
            return known;
    }
    return 0;
}

static __attribute__((noinline)) void watch_return(struct agent_block *block, uint64_t frame,
                                                   uint64_t target)
{
    if (target && look_up(block, target | AGENT_IS_TARGET))
        return;

    uint64_t address = agent_peek(frame - sizeof address), known = look_up(block, address);
    if (known ? known & AGENT_UNWATCHABLE : !agent_ask(ASK_WATCH, address, target))
        ledger_unwind(&block->ledger, frame - 1, frame, LEDGER_MISSED);
}

static __attribute__((noinline)) void land(struct agent_block *block, uint64_t from, uint64_t to,
                                           bool may_switch)
{
    if (!may_switch && from <= to + LEDGER_LANDING_SLACK)
        ledger_unwind(&block->ledger, from, to + LEDGER_LANDING_SLACK, LEDGER_UNWOUND);
    else if ((may_switch || block->has_run_handler) && agent_ask(ASK_LANDING, to, may_switch))
        for (unsigned i = 0; i < 2; i++)
            ledger_unwind(&block->ledger, block->left[i][0], block->left[i][1], LEDGER_UNWOUND);
}

QUICK struct ledger_action action_of(const struct agent_step *step)
{
    return (struct ledger_action){step->region, step->piece, step->op};
}

/* Compiled Go keeps its goroutine in r14, and that begins with the bounds of its stack. */
static uint64_t go_frame(const uint64_t *registers, uint64_t address)
{
    uint64_t goroutine = registers[SAVED_R14], high = agent_peek(goroutine + sizeof high);

    return agent_peek(goroutine) <= address && address <= high
               ? ledger_go_frame(goroutine, high - address)
               : address;
}

/* A goroutine goes on above the stack pointer after a panic, or ends. */
static void land_in_go(struct agent_block *block, const uint64_t *registers, uint64_t to, bool ends)
{
    uint64_t key = go_frame(registers, to), depths = ((uint64_t)1 << LEDGER_GO_STACK_BITS) - 1;

    if (key != to)
        ledger_unwind(&block->ledger, key & ~depths, ends ? key | depths : key, LEDGER_UNWOUND);
}

static void take_steps(struct agent_block *block, const uint64_t *registers,
                       const struct agent_step *step)
{
    for (uint64_t target = 0;; step++) {
        uint64_t value = registers[step->base] + (uint64_t)(int64_t)step->offset;
        if (step->flags & AGENT_STEP_FIXED)
            value = (uint64_t)step->piece << 32 | step->region;
        if (step->flags & AGENT_STEP_IN_MEMORY)
            value = agent_peek(value);
        if (step->flags & AGENT_STEP_TARGET) {
            target = value;
            continue;
        }
        uint64_t frame = step->flags & AGENT_STEP_GO ? go_frame(registers, value) : value;
        if (!block->is_quick ||
            !quick_apply(&block->ledger, quick_columns_of(block), action_of(step), frame))
            ledger_apply(&block->ledger, action_of(step), frame);
        if ((step->flags & AGENT_STEP_WATCH) && ledger_is_open(&block->ledger))
            watch_return(block, value, target);
        if ((step->flags & AGENT_STEP_LANDING) && (step->flags & AGENT_STEP_GO))
            land_in_go(block, registers, value + LEDGER_LANDING_SLACK, step->piece);
        else if ((step->flags & AGENT_STEP_LANDING) && ledger_is_open(&block->ledger))
            land(block, registers[SAVED_RSP], value, step->piece);
        if (step->flags & AGENT_STEP_LAST)
            return;
    }
}

/* Whatever the short cuts leave. With `ends_lap`, the clock has been read as `now`. */
static __attribute__((noinline)) void probe_in_full(struct agent_block *block,
                                                    const uint64_t *registers,
                                                    const struct agent_step *steps, bool ends_lap,
                                                    uint64_t now)
{
    if (ends_lap)
        end_lap(block, steps, now);
    else if (!block->is_ready)
        get_ready(block);
    if (!(steps->flags & AGENT_STEP_EMPTY)) {
        if (block->wants_times && !ends_lap)
            block->ledger.stamp = read_clock(block);
        take_steps(block, registers, steps);
        if (block->probes++ >= block->calibrate_at)
            calibrate(block);
        if (!ledger_is_open(&block->ledger))
            return;
    }
    begin_lap(block);
}

void agent_probe(struct agent_block *block, const uint64_t *registers,
                 const struct agent_step *steps)
{
    struct ledger *ledger = &block->ledger;
    bool ends_lap = block->in_lap;
    uint64_t now = ends_lap ? read_clock(block) : 0;

    block->in_lap = false;
    if (!LIKELY(block->is_quick && steps->flags == AGENT_STEP_LAST &&
                block->probes < block->calibrate_at && (!ends_lap || is_uneventful(block)))) {
        probe_in_full(block, registers, steps, ends_lap, now);
        return;
    }

    struct quick_columns columns = quick_columns_of(block);
    uint64_t frame = registers[steps->base] + (uint64_t)(int64_t)steps->offset;
    if (ends_lap) {
        ledger->stamp = now;
        quick_advance(ledger, columns, less(now, block->lap_began + block->lap_cost),
                      block->lap_cost);
    }
    if (!quick_apply(ledger, columns, action_of(steps), frame)) {
        probe_in_full(block, registers, steps, false, 0);
        return;
    }
    block->probes++;
    if (ledger_is_open(ledger))
        begin_lap(block);
}
