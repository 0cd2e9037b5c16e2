/* What a probe does inside the target: its steps, between the end of one lap and the next. */
#include "private.h"

enum { SAVED_RSP = 7, SAVED_R14 = 14 };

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
        agent_end_lap(block, steps, now);
    else if (!block->is_ready)
        agent_get_ready(block);
    if (!(steps->flags & AGENT_STEP_EMPTY)) {
        if (block->wants_times && !ends_lap)
            block->ledger.stamp = read_clock(block);
        take_steps(block, registers, steps);
        if (block->probes++ >= block->calibrate_at)
            agent_calibrate(block);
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
