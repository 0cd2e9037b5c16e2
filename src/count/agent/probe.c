/* What a probe does inside the target: its steps, between the end of one interval and the next. */
#include "private.h"

static uint64_t look_up(const struct agent_thread_state *block, uint64_t key)
{
    for (uint32_t slot = agent_watch_slot(key), tries = 0; tries < AGENT_WATCH_SLOTS; tries++) {
        uint64_t known = block->watched[(slot + tries) % AGENT_WATCH_SLOTS];
        if (!known || (known & ~AGENT_UNWATCHABLE) == key)
            return known;
    }
    return 0;
}

static __attribute__((noinline)) void watch_return(struct agent_thread_state *block, uint64_t frame,
                                                   uint64_t key, uint64_t target)
{
    if (target && look_up(block, target | AGENT_IS_TARGET))
        return;

    uint64_t address = agent_peek(frame - sizeof address), known = look_up(block, address);
    if (known ? known & AGENT_UNWATCHABLE : !agent_ask(ASK_WATCH, address, target))
        ledger_unwind(&block->ledger, key - 1, key, LEDGER_MISSED);
}

QUICK struct probe_action action_of(const struct agent_step *step)
{
    return (struct probe_action){step->region, step->piece, step->op};
}

/* A goroutine's record begins with the bounds of its stack. Assembly and C may use r14 for
 * something else, so the thread's own slot is the better way to it. */
static uint64_t go_frame(const struct agent_thread_state *block, const uint64_t *registers,
                         uint64_t address)
{
    uint64_t goroutine =
        block->goroutine_slot ? agent_peek_thread(block->goroutine_slot) : registers[SAVED_R14];
    uint64_t high = goroutine ? agent_peek(goroutine + sizeof high) : 0;

    return address <= high && agent_peek(goroutine) <= address
               ? ledger_go_frame(goroutine, high - address)
               : address;
}

/* By the stack pointer that is saved in a goroutine's record, to which gogo has a pointer in rbx.
 */
static uint64_t saved_go_frame(uint64_t goroutine, uint64_t offset)
{
    return ledger_go_frame(goroutine, agent_peek(goroutine + sizeof goroutine) -
                                          agent_peek(goroutine + offset));
}

/* A suspended call waits for the probes of the stacks that run meanwhile. */
static void add_probes_to_delay(struct agent_thread_state *block)
{
    enum { INTERVALS_A_PROBE = 3 }; /* about a third of a probe falls between two readings */
    uint64_t cost =
        (block->probes - block->probes_in_delay) * block->interval_cost * INTERVALS_A_PROBE;

    block->probes_in_delay = block->probes;
    if (block->ledger.stacks)
        __atomic_add_fetch(&block->ledger.stacks->delay_ns, cost, __ATOMIC_RELAXED);
}

static __attribute__((noinline)) void land(struct agent_thread_state *block,
                                           const uint64_t *registers, enum ledger_jump_kind kind,
                                           uint64_t to)
{
    struct ledger *ledger = &block->ledger;
    struct ledger_jump jump = {kind, registers[SAVED_RSP], to, block->has_run_handler};

    if (!ledger->top && !(ledger->stacks && ledger->stacks->count))
        return;
    if (kind == LEDGER_GO_START && to - block->go_runtime < block->go_runtime_size)
        return;
    add_probes_to_delay(block);
    if (!ledger_is_open(ledger))
        ledger->stamp = read_clock(block);
    if (kind == LEDGER_GO_RUN) {
        jump.from = saved_go_frame(registers[SAVED_R14], registers[SAVED_RBX] - to);
        jump.to = saved_go_frame(to, registers[SAVED_RBX] - to);
    } else if (kind >= LEDGER_GO_PARK) {
        jump.to = ledger_go_frame(to, 0);
    }
    if (!ledger_take_jump(ledger, jump) && agent_ask(ASK_JUMP_OUTCOME, to, kind))
        ledger_land(ledger, jump, block->landing);
}

static void take_steps(struct agent_thread_state *block, const uint64_t *registers,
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
        uint64_t frame = step->flags & AGENT_STEP_GO ? go_frame(block, registers, value) : value;
        if (!block->is_quick ||
            !quick_apply(&block->ledger, quick_columns_of(block), action_of(step), frame))
            ledger_apply(&block->ledger, action_of(step), frame);
        if ((step->flags & AGENT_STEP_WATCH) && block->ledger.top)
            watch_return(block, value, frame, target);
        if ((step->flags & AGENT_STEP_STACK_JUMP) && value)
            land(block, registers, step->jump, value);
        if (step->flags & AGENT_STEP_LAST)
            return;
    }
}

/* Whatever the short cuts leave. With `ends_interval`, the clock has been read as `now`. */
static __attribute__((noinline)) void probe_in_full(struct agent_thread_state *block,
                                                    const uint64_t *registers,
                                                    const struct agent_step *steps,
                                                    bool ends_interval, uint64_t now)
{
    if (!block->is_ready)
        agent_get_ready(block);
    if (ends_interval)
        agent_end_interval(block, steps, now);
    if (!(steps->flags & AGENT_STEP_EMPTY)) {
        if (block->wants_times && !ends_interval)
            block->ledger.stamp = read_clock(block);
        take_steps(block, registers, steps);
        if (block->probes++ >= block->calibrate_at)
            agent_calibrate(block);
        if (!ledger_is_open(&block->ledger))
            return;
    }
    begin_interval(block);
}

void agent_probe(struct agent_thread_state *block, const uint64_t *registers,
                 const struct agent_step *steps)
{
    if (!LIKELY(steps->op < AGENT_HOOK)) {
        agent_take_hook(block, registers, steps);
        return;
    }

    struct ledger *ledger = &block->ledger;
    bool ends_interval = block->in_interval;
    uint64_t now = ends_interval ? read_clock(block) : 0;

    block->in_interval = false;
    if (!LIKELY(block->is_quick && steps->flags == AGENT_STEP_LAST &&
                block->probes < block->calibrate_at && (!ends_interval || is_uneventful(block)))) {
        probe_in_full(block, registers, steps, ends_interval, now);
        return;
    }

    struct quick_columns columns = quick_columns_of(block);
    uint64_t frame = registers[steps->base] + (uint64_t)(int64_t)steps->offset;
    if (ends_interval) {
        ledger->stamp = now;
        quick_advance(ledger, columns, less(now, block->interval_began + block->interval_cost),
                      block->interval_cost);
    }
    if (!quick_apply(ledger, columns, action_of(steps), frame)) {
        probe_in_full(block, registers, steps, false, 0);
        return;
    }
    block->probes++;
    if (ledger_is_open(ledger))
        begin_interval(block);
}
