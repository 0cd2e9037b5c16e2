/* What a probe does inside the target: its steps, between the end of one interval and the next. */
#include "asm/go.h"
#include "hooks.h"
#include "intervals.h"
#include "ledger_callbacks.h"

static uint64_t look_up(const struct agent_thread_state *state, uint64_t key)
{
    for (uint32_t slot = agent_watch_slot(key), tries = 0; tries < AGENT_WATCH_SLOTS; tries++) {
        uint64_t known = state->settings.watched[(slot + tries) % AGENT_WATCH_SLOTS];
        if (!known || (known & ~AGENT_UNWATCHABLE) == key)
            return known;
    }
    return 0;
}

static __attribute__((noinline)) void watch_return(struct agent_thread_state *state, uint64_t frame,
                                                   uint64_t key, uint64_t target)
{
    if (target && look_up(state, target | AGENT_IS_TARGET))
        return;

    uint64_t address = agent_peek(frame - sizeof address), known = look_up(state, address);
    if (known ? known & AGENT_UNWATCHABLE : !agent_ask(ASK_WATCH, address, target))
        ledger_unwind(&state->ledger, key - 1, key, LEDGER_MISSED);
}

QUICK struct probe_action action_of(const struct agent_step *step)
{
    return (struct probe_action){step->region, step->piece, step->variant};
}

/* A goroutine's record begins with the bounds of its stack. Assembly and C may use its register for
 * something else, so the thread's own slot is the better way to it. */
static uint64_t go_frame(const struct agent_thread_state *state, const uint64_t *registers,
                         uint64_t address)
{
    uint64_t goroutine = state->settings.goroutine_slot
                             ? agent_peek_thread(state->settings.goroutine_slot)
                             : registers[GO_CURRENT_GOROUTINE];
    uint64_t high = goroutine ? agent_peek(goroutine + sizeof high) : 0;

    return address <= high && agent_peek(goroutine) <= address
               ? ledger_go_frame(goroutine, high - address)
               : address;
}

/* By the stack pointer that is saved in a goroutine's record, to which gogo has a pointer. */
static uint64_t saved_go_frame(uint64_t goroutine, uint64_t offset)
{
    return ledger_go_frame(goroutine, agent_peek(goroutine + sizeof goroutine) -
                                          agent_peek(goroutine + offset));
}

/* A suspended call waits for the probes of the stacks that run meanwhile. */
static void add_probes_to_delay(struct agent_thread_state *state)
{
    enum { INTERVALS_A_PROBE = 3 }; /* about a third of a probe falls between two readings */
    uint64_t cost =
        (state->own.probes - state->own.probes_in_delay) * state->own.costs[0] * INTERVALS_A_PROBE;

    state->own.probes_in_delay = state->own.probes;
    if (state->ledger.stacks)
        __atomic_add_fetch(&state->ledger.stacks->delay_ns, cost, __ATOMIC_RELAXED);
}

static __attribute__((noinline)) void take_stack_jump(struct agent_thread_state *state,
                                                      const uint64_t *registers,
                                                      enum ledger_jump_kind kind, uint64_t to)
{
    struct ledger *ledger = &state->ledger;
    struct ledger_jump jump = {kind, registers[ARCH_SP], to, state->updates.has_run_handler};

    if (!ledger->top && !(ledger->stacks && ledger->stacks->count))
        return;
    if (kind == LEDGER_GO_START &&
        to - state->settings.go_runtime < state->settings.go_runtime_size)
        return;
    add_probes_to_delay(state);
    if (!ledger_is_open(ledger))
        ledger->stamp = read_clock(state);
    if (kind == LEDGER_GO_RUN) {
        jump.from =
            saved_go_frame(registers[GO_CURRENT_GOROUTINE], registers[GO_NEXT_REGISTERS] - to);
        jump.to = saved_go_frame(to, registers[GO_NEXT_REGISTERS] - to);
    } else if (kind >= LEDGER_GO_PARK) {
        jump.to = ledger_go_frame(to, 0);
    }
    if (!ledger_take_jump(ledger, jump) && agent_ask(ASK_JUMP_OUTCOME, to, kind))
        ledger_finish_jump(ledger, jump, state->updates.jump_outcome);
}

QUICK uint64_t register_value(const struct agent_step *step, const uint64_t *registers)
{
    return registers[step->base] + (uint64_t)(int64_t)step->offset;
}

static uint64_t value_of(const struct agent_step *step, const uint64_t *registers)
{
    if (step->operand == OPERAND_REGISTER)
        return register_value(step, registers);
    if (step->operand == OPERAND_AT_REGISTER)
        return agent_peek(register_value(step, registers));
    return step->operand == OPERAND_AT_ADDRESS ? agent_peek(step->address) : 0;
}

static void take_steps(struct agent_thread_state *state, const uint64_t *registers,
                       const struct agent_step *step)
{
    uint64_t frame = 0, key = 0; /* the latest probe's, and as the ledger knows it */

    for (; step->kind != STEP_END; step++) {
        uint64_t value = value_of(step, registers);
        switch (step->kind) {
        case STEP_PROBE:
        case STEP_GO_PROBE:
            frame = value;
            key = step->kind == STEP_GO_PROBE ? go_frame(state, registers, frame) : frame;
            if (!state->own.is_quick ||
                !quick_apply(&state->ledger, quick_columns_of(state), action_of(step), key))
                ledger_apply(&state->ledger, action_of(step), key);
            break;
        case STEP_WATCH_RETURN:
            if (state->ledger.top)
                watch_return(state, frame, key, value);
            break;
        case STEP_STACK_JUMP:
            if (value)
                take_stack_jump(state, registers, step->variant, value);
            break;
        }
    }
}

/* Whatever the short cuts leave. With `ends_interval`, the clock has been read as `now`. */
static __attribute__((noinline)) void probe_in_full(struct agent_thread_state *state,
                                                    const uint64_t *registers,
                                                    const struct agent_step *steps,
                                                    bool ends_interval, uint64_t now)
{
    if (!state->own.is_ready)
        agent_get_ready(state);
    if (ends_interval)
        agent_end_interval(state, steps->kind == STEP_END, now);
    if (steps->kind != STEP_END) {
        if (state->settings.wants_times && !ends_interval)
            state->ledger.stamp = read_clock(state);
        take_steps(state, registers, steps);
        if (state->own.probes++ >= state->own.calibrate_at)
            agent_calibrate(state);
        if (!ledger_is_open(&state->ledger))
            return;
    }
    begin_interval(state);
}

/* The assembly calls this, with the program's registers by their DWARF numbers. */
void agent_probe(struct agent_thread_state *state, const uint64_t *registers,
                 const struct agent_step *steps)
{
    if (!LIKELY(steps->kind != STEP_HOOK)) {
        agent_take_hook(state, registers, steps);
        return;
    }

    struct ledger *ledger = &state->ledger;
    bool ends_interval = state->own.in_interval;
    uint64_t now = ends_interval ? read_clock(state) : 0;

    state->own.in_interval = false;
    if (!LIKELY(state->own.is_quick && steps->kind == STEP_PROBE &&
                steps->operand == OPERAND_REGISTER && steps[1].kind == STEP_END &&
                state->own.probes < state->own.calibrate_at &&
                (!ends_interval || is_uneventful(state)))) {
        probe_in_full(state, registers, steps, ends_interval, now);
        return;
    }

    struct quick_columns columns = quick_columns_of(state);
    uint64_t frame = register_value(steps, registers);
    if (ends_interval) {
        ledger->stamp = now;
        quick_advance(ledger, columns, less(now, state->own.interval_began + state->own.costs[0]),
                      state->own.costs[0]);
    }
    if (!quick_apply(ledger, columns, action_of(steps), frame)) {
        probe_in_full(state, registers, steps, false, 0);
        return;
    }
    state->own.probes++;
    if (ledger_is_open(ledger))
        begin_interval(state);
}
