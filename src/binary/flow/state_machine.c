/* Where a state machine goes in state 0, by running its first instructions on paper. */
#include "links.h"

#include <string.h>

enum { LONGEST_DISPATCH = 64 };

struct dispatch {
    bool is_state[ARCH_REGISTER_COUNT + 1]; /* the register holds the state, which is 0 */
    bool has_decided;
    bool is_compared; /* the flags are those of 0 less `operand` */
    int64_t operand;
    uint64_t table;
    bool has_indexed;
};

static enum arch_register register_in(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_of(operand->reg.value)
                                                        : ARCH_REGISTER_COUNT;
}

/* The first decision is about the state, so any byte that is loaded for it is that. */
static bool is_state(const struct dispatch *dispatch, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return operand->size == 8 && !dispatch->has_decided;
    return dispatch->is_state[register_in(operand)];
}

static void run(struct dispatch *dispatch, const struct decoded *insn)
{
    const ZydisDecodedOperand *first = &insn->operands[0], *second = &insn->operands[1];
    ZydisMnemonic mnemonic = insn->detail.mnemonic;
    bool is_move = mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVZX;
    bool moves_state = is_move && is_state(dispatch, second);

    if (insn->detail.cpu_flags && insn->detail.cpu_flags->modified) {
        bool is_cmp =
            mnemonic == ZYDIS_MNEMONIC_CMP && second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        dispatch->is_compared =
            (is_cmp || mnemonic == ZYDIS_MNEMONIC_TEST) && is_state(dispatch, first);
        dispatch->operand = is_cmp ? second->imm.value.s : 0;
    }
    if (mnemonic == ZYDIS_MNEMONIC_LEA && !dispatch->has_indexed &&
        second->mem.base == ZYDIS_REGISTER_RIP)
        flow_fixed_address(insn, second, &dispatch->table);
    dispatch->has_indexed |= mnemonic == ZYDIS_MNEMONIC_MOVSXD &&
                             second->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                             dispatch->is_state[register_of(second->mem.index)];
    for (unsigned i = 0; i < insn->detail.operand_count; i++)
        if (insn->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            dispatch->is_state[register_in(&insn->operands[i])] = i == 0 && moves_state;
    dispatch->is_state[ARCH_REGISTER_COUNT] = false;
}

/* A table holds offsets from its start, or else addresses if the code is not position-independent.
 */
static uint64_t first_target(const struct flow *flow, const struct dispatch *dispatch,
                             const struct decoded *jump)
{
    const ZydisDecodedOperand *operand = &jump->operands[0];
    uint64_t address = 0, target = 0;
    int32_t offset = 0;
    size_t size = 0;

    if (flow_fixed_address(jump, operand, &address))
        return dispatch->is_state[register_of(operand->mem.index)] &&
                       flow->reader.pointer(flow->reader.context, address, &target)
                   ? target
                   : 0;

    const uint8_t *table = flow->reader.bytes(flow->reader.context, dispatch->table, &size);
    if (!dispatch->has_indexed || !table || size < sizeof offset)
        return 0;
    memcpy(&offset, table, sizeof offset);
    return dispatch->table + (uint64_t)(int64_t)offset;
}

/* The address that a branch or a jump through a table goes to, or 0 if that is not known. */
static uint64_t decide(const struct flow *flow, const struct dispatch *dispatch,
                       const struct decoded *insn)
{
    if (insn->brief.kind == INSN_JUMP_INDIRECT)
        return first_target(flow, dispatch, insn);

    /* By the condition code without its last bit, which negates it: o, b, e, be, s, p, l, le. */
    bool is_equal = dispatch->operand == 0;
    const bool holds[] = {false, !is_equal, is_equal, true, !is_equal, false, !is_equal, true};
    unsigned code = insn->detail.opcode & 0xf;
    if (!dispatch->is_compared || dispatch->operand < 0)
        return 0;
    return holds[code / 2] != code % 2 ? insn->brief.target
                                       : insn->brief.address + insn->brief.length;
}

const struct flow_edge *flow_edge_of_state_zero(const struct flow *flow)
{
    struct dispatch dispatch = {0};
    const struct flow_edge *decided = NULL;
    struct decoded insn;
    uint32_t step = flow->entry;

    for (int i = 0; i < LONGEST_DISPATCH && flow_decode(flow, step, &insn); i++) {
        enum instruction_kind kind = insn.brief.kind;
        bool decides = kind == INSN_BRANCH || kind == INSN_JUMP_INDIRECT;
        uint64_t next = decides ? decide(flow, &dispatch, &insn) : 0;
        const struct flow_edge *followed = NULL;
        /* A large frame is first touched page by page, in a loop or by a call. */
        bool loops = kind == INSN_BRANCH && !next && insn.brief.target < insn.brief.address;
        if ((loops || kind == INSN_CALL) && !decided && flow_has_next(flow, step)) {
            step++;
            continue;
        }
        if (kind != INSN_PLAIN && kind != INSN_JUMP && !next)
            break;
        flow_each_out (edge, flow, step)
            if (!decides || flow->steps.items[edge->to].instruction.address == next)
                followed = edge;
        if (!followed)
            break;
        decided = decides ? followed : decided;
        dispatch.has_decided |= decides;
        if (kind == INSN_JUMP_INDIRECT)
            break;
        run(&dispatch, &insn);
        step = followed->to;
    }
    return decided;
}
