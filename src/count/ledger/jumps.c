/* What a load of the stack pointer does to the open calls: it abandons some, or it switches to
 * another stack, whose calls take their place. */
#include "frames.h"

/* Some switches save the stack pointer as it will be once they have returned. */
enum { RETURN_ADDRESS = 8 };

/* ---- Go ---- Its runtime says which goroutine it means. */

static struct ledger_suspended *remove_goroutine(struct ledger *ledger, uint64_t goroutine)
{
    struct ledger_slot *slot = stacks_find(ledger, goroutine, goroutine);

    return slot ? stacks_remove(ledger, slot) : NULL;
}

static bool is_above(uint64_t frame, uint64_t place)
{
    return place < frame && frame <= (place | LEDGER_GO_DEPTHS);
}

/* The scheduler's calls never return, nor do those below the place where a panic was recovered.
 * Calls in C that have called back into Go stay; they lie above the scheduler's. */
static void keep_only_callers(struct ledger *ledger, uint64_t scheduler, uint64_t to)
{
    for (struct ledger_frame **link = &ledger->top; *link && !is_above((*link)->address, to);) {
        if (ledger_is_go_frame((*link)->address) && !is_above((*link)->address, scheduler))
            close_frame(ledger, link, LEDGER_UNWOUND);
        else
            link = &(*link)->below;
    }
}

static void take_go_jump(struct ledger *ledger, struct ledger_jump jump)
{
    uint64_t goroutine = jump.to | LEDGER_GO_DEPTHS;

    if (jump.kind == LEDGER_GO_START) {
        for (const struct ledger_frame *frame = ledger->top; frame; frame = frame->below)
            frame->account->has_started_goroutines |= !frame->account->skipping;
        return;
    }
    if (jump.kind == LEDGER_GO_PARK) {
        /* One way to park passes two sites. What is open at the second is the scheduler's. */
        if (!stacks_find(ledger, goroutine, goroutine))
            suspend_stack(ledger, goroutine, true);
        return;
    }

    struct ledger_suspended *frames = remove_goroutine(ledger, goroutine);
    if (jump.kind == LEDGER_GO_RUN) {
        keep_only_callers(ledger, jump.from, frames ? goroutine : jump.to);
        resume_stack(ledger, frames);
        keep_only_callers(ledger, jump.from, jump.to);
    } else if (frames) {
        const struct ledger_frame *schedulers = ledger->top;
        resume_stack(ledger, frames);
        while (ledger->top != schedulers)
            close_frame(ledger, &ledger->top, LEDGER_UNWOUND);
    }
}

/* ---- Other stacks ---- Each is known only by where it was left. */

static struct ledger_slot *find_stack(const struct ledger *ledger, struct ledger_jump jump)
{
    struct ledger_slot *slot = stacks_find(ledger, jump.to - RETURN_ADDRESS, jump.to);

    if (slot)
        return slot;
    slot = stacks_find(ledger, jump.to - STACKS_REACH, jump.to);
    if (!slot || (jump.kind == LEDGER_BY_SWAP && slot->frames->is_exact))
        return NULL;
    return jump.to <= slot->frames->highest ? slot : NULL;
}

static void switch_stacks(struct ledger *ledger, struct ledger_jump jump, struct ledger_slot *slot)
{
    uint64_t left_at = slot ? slot->stack_pointer : 0;
    struct ledger_suspended *frames = slot ? stacks_remove(ledger, slot) : NULL;

    suspend_stack(ledger, jump.from, jump.kind == LEDGER_BY_SWAP);
    if (!frames)
        return;

    bool comes_back = frames->is_exact && jump.to - left_at <= RETURN_ADDRESS;
    resume_stack(ledger, frames);
    if (!comes_back)
        ledger_unwind(ledger, left_at, jump.to + LEDGER_JUMP_SLACK, LEDGER_UNWOUND);
    ledger->resumed_by = jump;
}

/* Most jumps upwards stay on their stack, and asking the tracer takes a stop. */
static bool surely_stays(const struct ledger *ledger, struct ledger_jump jump)
{
    if (jump.kind != LEDGER_BY_LONGJMP)
        return jump.kind != LEDGER_BY_SETCONTEXT;
    return (ledger->stack_low <= jump.from && jump.to <= ledger->stack_high) ||
           !has_frames_between(ledger, jump.from, jump.to + LEDGER_JUMP_SLACK);
}

/* A signal can send a thread back to an instruction whose jump has been taken. */
static bool is_repeated(const struct ledger *ledger, struct ledger_jump jump)
{
    return ledger->top && ledger->resumed_by.from == jump.from && ledger->resumed_by.to == jump.to;
}

bool ledger_take_jump(struct ledger *ledger, struct ledger_jump jump)
{
    if (jump.kind >= LEDGER_GO_PARK) {
        take_go_jump(ledger, jump);
        return true;
    }
    if (is_repeated(ledger, jump))
        return true;
    ledger->resumed_by.to = 0;

    struct ledger_slot *slot = jump.kind == LEDGER_BY_UNWINDER ? NULL : find_stack(ledger, jump);
    if (slot || jump.kind == LEDGER_BY_SWAP) {
        switch_stacks(ledger, jump, slot);
        return true;
    }
    if (!ledger->top)
        return true;
    if (jump.from <= jump.to + LEDGER_JUMP_SLACK) {
        if (!surely_stays(ledger, jump))
            return false;
        ledger_unwind(ledger, jump.from, jump.to + LEDGER_JUMP_SLACK, LEDGER_UNWOUND);
        return true;
    }
    if (!jump.may_be_in_handler)
        ledger_finish_jump(ledger, jump, (struct ledger_jump_outcome){.is_switch = true});
    return !jump.may_be_in_handler;
}

/* So that jumps within it need no asking. It grows by more than it must, lest a recursion that goes
 * ever deeper ask at each level. */
static void remember_stack(struct ledger *ledger, struct ledger_jump jump)
{
    bool overlaps = jump.from <= ledger->stack_high && ledger->stack_low <= jump.to;

    if (!overlaps || jump.from < ledger->stack_low)
        ledger->stack_low = jump.from - STACKS_REACH;
    if (!overlaps || jump.to > ledger->stack_high)
        ledger->stack_high = jump.to;
}

void ledger_finish_jump(struct ledger *ledger, struct ledger_jump jump,
                        struct ledger_jump_outcome outcome)
{
    if (outcome.is_switch) {
        if (jump.kind != LEDGER_BY_UNWINDER)
            switch_stacks(ledger, jump, NULL);
        return;
    }
    if (jump.from <= jump.to)
        remember_stack(ledger, jump);
    for (unsigned i = 0; i < 2; i++)
        ledger_unwind(ledger, outcome.left[i].low, outcome.left[i].high, LEDGER_UNWOUND);
}
