#include "arch/effects.h"

#include "zydis.h"

#include <stdlib.h>
#include <sys/param.h>

enum { WORD = 8, DEEPEST = 1 << 30 };

static enum instruction_effect effect_of(const struct decoded *decoded)
{
    enum instruction_effect effect = EFFECT_REGISTERS_ONLY;
    enum instruction_kind kind = decoded->brief.kind;

    if (decoded->brief.is_padding)
        return effect;
    if (kind != INSN_PLAIN && kind != INSN_JUMP && kind != INSN_BRANCH &&
        kind != INSN_JUMP_INDIRECT)
        return EFFECT_CALLS_OUT;
    for (size_t i = 0; i < decoded->detail.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
            operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
            continue;
        /* The stack mostly holds spilt registers, which a compiler moves as freely as loads. */
        bool stores = (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
                      operand->mem.base != ZYDIS_REGISTER_RSP;
        effect = MAX(effect, stores ? EFFECT_STORES : EFFECT_LOADS);
    }
    return effect;
}

/* Moves and bitwise operations do not count: scalar code uses their packed forms too. */
static bool is_packed(const struct decoded *decoded)
{
    const ZydisDecodedOperand *result = &decoded->operands[0];
    ZydisInstructionCategory category = decoded->detail.meta.category;

    return decoded->detail.operand_count_visible > 1 && result->size >= 128 &&
           result->element_count > 1 && category != ZYDIS_CATEGORY_DATAXFER &&
           category != ZYDIS_CATEGORY_LOGICAL && category != ZYDIS_CATEGORY_LOGICAL_FP &&
           decoded->operands[decoded->detail.operand_count_visible - 1].size != 64 &&
           decoded->operands[decoded->detail.operand_count_visible - 1].size != 32;
}

static bool addresses_by_rbp(const struct decoded *decoded)
{
    for (size_t i = 0; i < decoded->detail.operand_count_visible; i++)
        if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            decoded->operands[i].mem.base == ZYDIS_REGISTER_RBP)
            return true;
    return false;
}

enum instruction_effect arch_effect_of(struct cursor code, struct instruction_traits *traits)
{
    struct decoded decoded;

    if (!decode_at(code, &decoded))
        return EFFECT_REGISTERS_ONLY;
    *traits = (struct instruction_traits){(uint16_t)decoded.detail.mnemonic, is_packed(&decoded),
                                          addresses_by_rbp(&decoded)};
    return effect_of(&decoded);
}

/* Only an instruction that has a byte naming rsp as a base is worth decoding. */
static bool addresses_below_rsp(struct cursor code, size_t length)
{
    enum { BASE_BITS = 7, BASE_RSP = 4 };
    bool may = false;
    struct decoded decoded;

    for (unsigned at = 2; at + 1U < length; at++)
        may |= (code.at[at] & BASE_BITS) == BASE_RSP && (code.at[at - 1] & BASE_BITS) == BASE_RSP;
    if (!may || !decode_at(code, &decoded))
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

enum stack_effect arch_stack_effect_of(struct cursor code, size_t length)
{
    /* What is addressed from rbp may lie below rsp too, with a call of __fentry__ before. */
    if (addresses_below_rsp(code, length) ||
        (length == 3 && memcmp(code.at, "\x48\x89\xe5", 3) == 0))
        return STACK_RED_ZONE;
    return lowers_rsp(code.at, length) ? STACK_LOWERED : STACK_UNTOUCHED;
}

static int32_t lowered(int32_t depth, int64_t by)
{
    if (depth == DEPTH_UNKNOWN || by <= -DEEPEST || by >= DEEPEST || llabs(depth + by) >= DEEPEST)
        return DEPTH_UNKNOWN;
    return (int32_t)(depth + by);
}

static int32_t depth_of(struct stack_depths stack, ZydisRegister name)
{
    if (name == ZYDIS_REGISTER_RSP)
        return stack.sp;
    return name == ZYDIS_REGISTER_RBP ? stack.fp : DEPTH_UNKNOWN;
}

/* The depth of the register that an instruction writes as its first operand. */
static int32_t depth_written(struct stack_depths stack, const struct decoded *decoded)
{
    const ZydisDecodedOperand *source = &decoded->operands[1];
    int32_t before = depth_of(stack, decoded->operands[0].reg.value);
    bool is_constant = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

    switch (decoded->detail.mnemonic) {
    case ZYDIS_MNEMONIC_SUB:
        return is_constant ? lowered(before, source->imm.value.s) : DEPTH_UNKNOWN;
    case ZYDIS_MNEMONIC_ADD:
        return is_constant ? lowered(before, -source->imm.value.s) : DEPTH_UNKNOWN;
    case ZYDIS_MNEMONIC_MOV:
        return source->type == ZYDIS_OPERAND_TYPE_REGISTER ? depth_of(stack, source->reg.value)
                                                           : DEPTH_UNKNOWN;
    case ZYDIS_MNEMONIC_LEA:
        return source->mem.index == ZYDIS_REGISTER_NONE
                   ? lowered(depth_of(stack, source->mem.base), -source->mem.disp.value)
                   : DEPTH_UNKNOWN;
    default:
        return DEPTH_UNKNOWN;
    }
}

struct stack_depths arch_depths_after(struct cursor code, struct stack_depths before)
{
    struct stack_depths after = before;
    struct decoded decoded;

    if (!decode_at(code, &decoded))
        return (struct stack_depths){DEPTH_UNKNOWN, DEPTH_UNKNOWN};

    ZydisInstructionCategory category = decoded.detail.meta.category;
    if (category == ZYDIS_CATEGORY_CALL)
        return after;
    if (decoded.detail.mnemonic == ZYDIS_MNEMONIC_LEAVE)
        return (struct stack_depths){lowered(before.fp, -WORD), DEPTH_UNKNOWN};

    for (size_t i = 0; i < decoded.detail.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        int32_t depth = i == 0 ? depth_written(before, &decoded) : DEPTH_UNKNOWN;
        if (register_of(operand->reg.value) == X86_RSP)
            after.sp = depth;
        else if (register_of(operand->reg.value) == X86_RBP)
            after.fp = depth;
    }
    if (category == ZYDIS_CATEGORY_PUSH)
        after.sp = lowered(before.sp, WORD);
    else if (category == ZYDIS_CATEGORY_POP)
        after.sp = lowered(before.sp, -WORD);
    return after;
}
