#include "arch/indirect_jumps.h"

#include "zydis.h"

static uint32_t bit_of(ZydisRegister name)
{
    enum arch_register general = register_of(name);

    return general == ARCH_REGISTER_COUNT ? 0 : 1U << general;
}

static bool mentioned_address(const struct decoded *decoded, uint64_t *address, bool *is_loaded)
{
    for (size_t i = 0; i < decoded->detail.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (fixed_address(decoded, operand, address) && *address) {
            *is_loaded = operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN;
            return true;
        }
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->size >= 32 &&
            decoded->detail.mnemonic == ZYDIS_MNEMONIC_MOV && operand->imm.value.u > UINT16_MAX) {
            *address = operand->imm.value.u;
            *is_loaded = true;
            return true;
        }
    }
    return false;
}

bool arch_address_used(struct cursor code, struct address_use *out)
{
    struct decoded decoded;

    if (!decode_at(code, &decoded) || decoded.brief.is_padding ||
        !mentioned_address(&decoded, &out->address, &out->is_loaded))
        return false;
    out->into = out->is_loaded ? register_in(&decoded.operands[0]) : ARCH_REGISTER_COUNT;
    return true;
}

static uint32_t registers_written(const struct decoded *decoded)
{
    uint32_t written = 0;

    for (size_t i = 0; i < decoded->detail.operand_count; i++)
        if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (decoded->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            written |= bit_of(decoded->operands[i].reg.value);
    return written;
}

uint32_t arch_registers_written(struct cursor code)
{
    struct decoded decoded;

    return decode_at(code, &decoded) ? registers_written(&decoded) : UINT32_MAX;
}

static void trace_through(struct jump_trace *trace, const struct decoded *decoded)
{
    uint64_t address = 0;
    bool is_loaded = false;

    trace->needed &= ~registers_written(decoded);
    for (size_t i = 0; i < decoded->detail.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ))
            trace->needed |= bit_of(operand->reg.value);
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        trace->needed |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
        trace->indexes |= operand->mem.index != ZYDIS_REGISTER_NONE;
        trace->adds |= operand->size == 32 && operand->mem.scale == sizeof(int32_t) &&
                       decoded->detail.mnemonic == ZYDIS_MNEMONIC_MOVSXD;
    }
    trace->adds |= !trace->indexes && decoded->detail.mnemonic == ZYDIS_MNEMONIC_ADD &&
                   decoded->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
    if (mentioned_address(decoded, &address, &is_loaded) &&
        trace->fed_count < COUNT_OF(trace->fed_by))
        trace->fed_by[trace->fed_count++] = decoded->brief.address;
}

static uint64_t entries_allowed(const struct jump_trace *trace, const struct decoded *compare)
{
    const ZydisDecodedOperand *index = &compare->operands[0], *limit = &compare->operands[1];

    if (limit->type != ZYDIS_OPERAND_TYPE_IMMEDIATE || limit->imm.value.u >= LONGEST_TABLE ||
        index->type != ZYDIS_OPERAND_TYPE_REGISTER || !(trace->needed & bit_of(index->reg.value)))
        return 0;
    if (trace->branch == ZYDIS_MNEMONIC_JNBE)
        return limit->imm.value.u + 1;
    return trace->branch == ZYDIS_MNEMONIC_JNB ? limit->imm.value.u : 0;
}

bool arch_trace_jump(struct jump_trace *trace, struct cursor code)
{
    struct decoded decoded;

    if (!decode_at(code, &decoded))
        return false;
    if (!trace->has_begun) {
        trace_through(trace, &decoded);
        trace->has_begun = true;
        return true;
    }
    if (decoded.brief.kind == INSN_BRANCH)
        trace->branch = (uint16_t)decoded.detail.mnemonic;
    else if (decoded.brief.kind != INSN_PLAIN)
        return false;
    else if (decoded.detail.mnemonic == ZYDIS_MNEMONIC_CMP && !trace->entry_count)
        trace->entry_count = entries_allowed(trace, &decoded);
    else if (registers_written(&decoded) & trace->needed)
        trace_through(trace, &decoded);
    return true;
}

/* The first decision is about the state, so any byte that is loaded for it is that. */
static bool is_state(const struct dispatch *dispatch, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return operand->size == 8 && !dispatch->has_decided;
    return dispatch->is_state[register_in(operand)];
}

void arch_dispatch_run(struct dispatch *dispatch, struct cursor code)
{
    struct decoded insn;
    if (!decode_at(code, &insn))
        return;

    const ZydisDecodedOperand *first = &insn.operands[0], *second = &insn.operands[1];
    ZydisMnemonic mnemonic = insn.detail.mnemonic;
    bool is_move = mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVZX;
    bool moves_state = is_move && is_state(dispatch, second);

    if (insn.detail.cpu_flags && insn.detail.cpu_flags->modified) {
        bool is_cmp =
            mnemonic == ZYDIS_MNEMONIC_CMP && second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        dispatch->is_compared =
            (is_cmp || mnemonic == ZYDIS_MNEMONIC_TEST) && is_state(dispatch, first);
        dispatch->operand = is_cmp ? second->imm.value.s : 0;
    }
    if (mnemonic == ZYDIS_MNEMONIC_LEA && !dispatch->has_indexed &&
        second->mem.base == ZYDIS_REGISTER_RIP)
        fixed_address(&insn, second, &dispatch->table);
    dispatch->has_indexed |= mnemonic == ZYDIS_MNEMONIC_MOVSXD &&
                             second->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                             dispatch->is_state[register_of(second->mem.index)];
    for (unsigned i = 0; i < insn.detail.operand_count; i++)
        if (insn.operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            dispatch->is_state[register_in(&insn.operands[i])] = i == 0 && moves_state;
    dispatch->is_state[ARCH_REGISTER_COUNT] = false;
}

enum address_form arch_dispatch_decide(const struct dispatch *dispatch, struct cursor code,
                                       uint64_t *address)
{
    struct decoded insn;

    if (!decode_at(code, &insn))
        return FORM_DATA;
    if (insn.brief.kind == INSN_JUMP_INDIRECT) {
        if (fixed_address(&insn, &insn.operands[0], address))
            return dispatch->is_state[register_of(insn.operands[0].mem.index)] ? FORM_POINTERS
                                                                               : FORM_DATA;
        *address = dispatch->table;
        return dispatch->has_indexed ? FORM_OFFSETS : FORM_DATA;
    }

    /* By the condition code without its last bit, which negates it: o, b, e, be, s, p, l, le. */
    bool is_equal = dispatch->operand == 0;
    const bool holds[] = {false, !is_equal, is_equal, true, !is_equal, false, !is_equal, true};
    unsigned condition = insn.detail.opcode & 0xf;
    *address = holds[condition / 2] != condition % 2 ? insn.brief.target
                                                     : insn.brief.address + insn.brief.length;
    return dispatch->is_compared && dispatch->operand >= 0 ? FORM_LABEL : FORM_DATA;
}
