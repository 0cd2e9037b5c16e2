/* How a function uses the stack, and its frame address where it has no unwind entry. */
#include "binary/flow.h"

#include <stdlib.h>
#include <sys/param.h>

/* Before a step. */
struct flow_stack {
    struct stack_depths depths;
    bool is_seen;
};

static enum flow_stack_use find_stack_use(const struct flow *flow)
{
    bool calls = false, lowers = false;

    for (uint32_t step = 0; step < flow->steps.count; step++) {
        const struct instruction *insn = &flow->steps.items[step].instruction;
        enum stack_effect effect = arch_stack_effect_of(flow_code(flow, step), insn->length);
        if (effect == STACK_RED_ZONE)
            return FLOW_MAY_USE_RED_ZONE;
        calls |= instruction_is_call(insn);
        lowers |= effect == STACK_LOWERED;
    }
    if (calls)
        return FLOW_NO_RED_ZONE;
    return lowers ? FLOW_MAY_USE_RED_ZONE : FLOW_NO_STACK;
}

enum flow_stack_use flow_stack_use(struct flow *flow)
{
    if (flow->stack_use == FLOW_STACK_UNSTUDIED)
        flow->stack_use = find_stack_use(flow);
    return flow->stack_use;
}

/* Returns whether that changed anything. */
static bool merge(struct flow_stack *into, struct stack_depths arriving)
{
    struct flow_stack old = *into;

    into->depths.sp = !old.is_seen || old.depths.sp == arriving.sp ? arriving.sp : DEPTH_UNKNOWN;
    into->depths.fp = !old.is_seen || old.depths.fp == arriving.fp ? arriving.fp : DEPTH_UNKNOWN;
    into->is_seen = true;
    return !old.is_seen || old.depths.sp != into->depths.sp || old.depths.fp != into->depths.fp;
}

static struct flow_stack stack_before(struct flow *flow, uint32_t wanted)
{
    ARRAY(uint32_t) pending = {0};

    if (flow->stack)
        return flow->stack[wanted];
    flow->stack = must_alloc(flow->steps.count, sizeof *flow->stack);
    flow->stack[flow->entry] = (struct flow_stack){{ARCH_CALL_PUSHES, DEPTH_UNKNOWN}, true};
    array_push(&pending, flow->entry);
    while (pending.count) {
        uint32_t step = pending.items[--pending.count];
        struct stack_depths after =
            arch_depths_after(flow_code(flow, step), flow->stack[step].depths);
        flow_each_out (edge, flow, step)
            if (merge(&flow->stack[edge->to], after))
                array_push(&pending, edge->to);
    }
    array_free(&pending);
    return flow->stack[wanted];
}

bool flow_frame(struct flow *flow, uint32_t step, struct value_location *out)
{
    if (image_frame_at(flow->image, flow->steps.items[step].instruction.address, out))
        return true;
    if (!flow->is_sound)
        return false;

    struct flow_stack stack = stack_before(flow, step);
    if (stack.depths.sp != DEPTH_UNKNOWN)
        *out = (struct value_location){.base = ARCH_SP, .offset = stack.depths.sp};
    else
        *out = (struct value_location){.base = ARCH_FP, .offset = stack.depths.fp};
    return stack.is_seen && out->offset != DEPTH_UNKNOWN;
}

struct stack_depths flow_depths(struct flow *flow, uint32_t step)
{
    struct stack_depths depths =
        flow->is_sound ? stack_before(flow, step).depths : (struct stack_depths){0};

    return (struct stack_depths){MAX(depths.sp, 0), MAX(depths.fp, 0)};
}
