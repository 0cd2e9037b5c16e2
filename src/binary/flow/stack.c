/* The frame address in code that has no unwind entry, by following rsp and rbp from the entry. */
#include "links.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { WORD = 8, UNKNOWN = INT32_MIN, DEEPEST = 1 << 30 };

/* How far each register is below the frame address, before a step. */
struct flow_stack {
    int32_t rsp, rbp;
    bool is_seen;
};

bool arch_frame_is_popped(struct value_location frame)
{
    return frame.base == X86_RSP && frame.offset == WORD && !frame.in_memory;
}

/* Only an instruction that has a byte naming rsp as a base is worth decoding. */
static bool addresses_below_rsp(const struct flow *flow, uint32_t step, const uint8_t *code)
{
    enum { BASE_BITS = 7, BASE_RSP = 4 };
    bool may = false;
    struct decoded decoded;

    for (unsigned at = 2; at + 1U < flow->steps.items[step].instruction.length; at++)
        may |= (code[at] & BASE_BITS) == BASE_RSP && (code[at - 1] & BASE_BITS) == BASE_RSP;
    if (!may || !flow_decode(flow, step, &decoded))
        return false;
    for (size_t i = 0; i < decoded.detail.operand_count_visible; i++)
        if (decoded.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            decoded.operands[i].mem.base == ZYDIS_REGISTER_RSP &&
            decoded.operands[i].mem.disp.value < 0)
            return true;
    return false;
}

static bool lowers_rsp(const uint8_t *code, size_t length)
{
    enum { PUSH = 0x50, REGISTER_BITS = 7, EXTENDED = 0x41 };

    return length <= 2
               ? (code[length - 1] & ~REGISTER_BITS) == PUSH && (length == 1 || code[0] == EXTENDED)
               : !memcmp(code, "\x48\x83\xec", 3) || !memcmp(code, "\x48\x81\xec", 3);
}

static enum flow_stack_use find_stack_use(const struct flow *flow)
{
    bool calls = false, lowers = false;

    for (uint32_t step = 0; step < flow->steps.count; step++) {
        const struct instruction *insn = &flow->steps.items[step].instruction;
        size_t size = 0;
        const uint8_t *code = flow->reader.bytes(flow->reader.context, insn->address, &size);
        /* What is addressed from rbp may lie below rsp too, with a call of __fentry__ before. */
        if (addresses_below_rsp(flow, step, code) ||
            (insn->length == 3 && memcmp(code, "\x48\x89\xe5", 3) == 0))
            return FLOW_MAY_USE_RED_ZONE;
        calls |= instruction_is_call(insn);
        lowers |= lowers_rsp(code, insn->length);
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

static int32_t lowered(int32_t depth, int64_t by)
{
    if (depth == UNKNOWN || by <= -DEEPEST || by >= DEEPEST || llabs(depth + by) >= DEEPEST)
        return UNKNOWN;
    return (int32_t)(depth + by);
}

static int32_t depth_of(struct flow_stack stack, ZydisRegister name)
{
    if (name == ZYDIS_REGISTER_RSP)
        return stack.rsp;
    return name == ZYDIS_REGISTER_RBP ? stack.rbp : UNKNOWN;
}

/* The depth of the register that an instruction writes as its first operand. */
static int32_t depth_written(struct flow_stack stack, const struct decoded *decoded)
{
    const ZydisDecodedOperand *source = &decoded->operands[1];
    int32_t before = depth_of(stack, decoded->operands[0].reg.value);
    bool is_constant = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

    switch (decoded->detail.mnemonic) {
    case ZYDIS_MNEMONIC_SUB:
        return is_constant ? lowered(before, source->imm.value.s) : UNKNOWN;
    case ZYDIS_MNEMONIC_ADD:
        return is_constant ? lowered(before, -source->imm.value.s) : UNKNOWN;
    case ZYDIS_MNEMONIC_MOV:
        return source->type == ZYDIS_OPERAND_TYPE_REGISTER ? depth_of(stack, source->reg.value)
                                                           : UNKNOWN;
    case ZYDIS_MNEMONIC_LEA:
        return source->mem.index == ZYDIS_REGISTER_NONE
                   ? lowered(depth_of(stack, source->mem.base), -source->mem.disp.value)
                   : UNKNOWN;
    default:
        return UNKNOWN;
    }
}

static struct flow_stack stack_after(struct flow_stack before, const struct decoded *decoded)
{
    struct flow_stack after = before;
    ZydisInstructionCategory category = decoded->detail.meta.category;

    if (category == ZYDIS_CATEGORY_CALL)
        return after;
    if (decoded->detail.mnemonic == ZYDIS_MNEMONIC_LEAVE)
        return (struct flow_stack){lowered(before.rbp, -WORD), UNKNOWN, true};

    for (size_t i = 0; i < decoded->detail.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        int32_t depth = i == 0 ? depth_written(before, decoded) : UNKNOWN;
        if (register_of(operand->reg.value) == X86_RSP)
            after.rsp = depth;
        else if (register_of(operand->reg.value) == X86_RBP)
            after.rbp = depth;
    }
    if (category == ZYDIS_CATEGORY_PUSH)
        after.rsp = lowered(before.rsp, WORD);
    else if (category == ZYDIS_CATEGORY_POP)
        after.rsp = lowered(before.rsp, -WORD);
    return after;
}

static bool merge(struct flow_stack *into, struct flow_stack arriving)
{
    struct flow_stack old = *into;

    into->rsp = !old.is_seen || old.rsp == arriving.rsp ? arriving.rsp : UNKNOWN;
    into->rbp = !old.is_seen || old.rbp == arriving.rbp ? arriving.rbp : UNKNOWN;
    into->is_seen = true;
    return !old.is_seen || old.rsp != into->rsp || old.rbp != into->rbp;
}

static void follow_stack(struct flow *flow)
{
    ARRAY(uint32_t) pending = {0};

    flow->stack = must_alloc(flow->steps.count, sizeof *flow->stack);
    flow->stack[flow->entry] = (struct flow_stack){WORD, UNKNOWN, true};
    array_push(&pending, flow->entry);
    while (pending.count) {
        uint32_t step = pending.items[--pending.count];
        struct decoded decoded;
        if (!flow_decode(flow, step, &decoded))
            continue;
        struct flow_stack after = stack_after(flow->stack[step], &decoded);
        flow_each_out (edge, flow, step)
            if (merge(&flow->stack[edge->to], after))
                array_push(&pending, edge->to);
    }
    array_free(&pending);
}

bool flow_frame(struct flow *flow, uint32_t step, struct value_location *out)
{
    if (flow->reader.frame(flow->reader.context, flow->steps.items[step].instruction.address, out))
        return true;
    if (!flow->is_sound)
        return false;
    if (!flow->stack)
        follow_stack(flow);

    struct flow_stack stack = flow->stack[step];
    if (stack.rsp != UNKNOWN)
        *out = (struct value_location){.base = X86_RSP, .offset = stack.rsp};
    else
        *out = (struct value_location){.base = X86_RBP, .offset = stack.rbp};
    return stack.is_seen && out->offset != UNKNOWN;
}

struct flow_depths flow_depths(struct flow *flow, uint32_t step)
{
    if (!flow->is_sound)
        return (struct flow_depths){0};
    if (!flow->stack)
        follow_stack(flow);

    struct flow_stack stack = flow->stack[step];
    return (struct flow_depths){MAX(stack.rsp, 0), MAX(stack.rbp, 0)};
}
