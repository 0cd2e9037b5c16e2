/* Where a state machine goes in state 0, by running its first instructions on paper. */
#include "links.h"

enum { LONGEST_DISPATCH = 64 };

/* The address that a branch or a jump through a table goes to, or 0 if that is not known. */
static uint64_t decide(const struct flow *flow, const struct dispatch *dispatch, uint32_t step)
{
    uint64_t address = 0;
    enum address_form form = arch_dispatch_decide(dispatch, flow_code(flow, step), &address);

    if (form == FORM_OFFSETS || form == FORM_POINTERS)
        return flow_table_entry(flow, address, form, 0, &address) ? address : 0;
    return form == FORM_LABEL ? address : 0;
}

const struct flow_edge *flow_edge_of_state_zero(const struct flow *flow)
{
    struct dispatch dispatch = {0};
    const struct flow_edge *decided = NULL;
    uint32_t step = flow->entry;

    for (int i = 0; i < LONGEST_DISPATCH; i++) {
        const struct instruction *insn = &flow->steps.items[step].instruction;
        enum instruction_kind kind = insn->kind;
        bool decides = kind == INSN_BRANCH || kind == INSN_JUMP_INDIRECT;
        uint64_t next = decides ? decide(flow, &dispatch, step) : 0;
        const struct flow_edge *followed = NULL;
        /* A large frame is first touched page by page, in a loop or by a call. */
        bool loops = kind == INSN_BRANCH && !next && insn->target < insn->address;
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
        arch_dispatch_run(&dispatch, flow_code(flow, step));
        step = followed->to;
    }
    return decided;
}
