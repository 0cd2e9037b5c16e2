/* A site's actions as steps for the agent, and the call that hands them over. */
#include "returns.h"

#include <stdlib.h>

/* With a slot, the value is the word at that address. */
static struct agent_step step_of(enum agent_step_kind kind, struct value_location value,
                                 uint64_t slot)
{
    struct agent_step step = {.kind = kind, .operand = OPERAND_AT_ADDRESS, .address = slot};

    if (!slot) {
        step.operand = value.in_memory ? OPERAND_AT_REGISTER : OPERAND_REGISTER;
        step.base = (uint8_t)value.base;
        step.offset = value.offset;
    }
    return step;
}

struct agent_step driver_probe_step(struct probe_action action, struct value_location frame,
                                    bool is_go)
{
    struct agent_step step = step_of(is_go ? STEP_GO_PROBE : STEP_PROBE, frame, 0);

    step.variant = (uint8_t)action.op;
    step.region = action.region;
    step.piece = action.piece;
    return step;
}

/* The return from a tail call needs no watching if the callee is measured itself. Where only
 * running will tell, the step finds the callee. */
static void add_watch(const struct program *program, const struct site *site, bool is_tail_call,
                      step_list *steps)
{
    size_t size = 0;
    uint64_t jump = site->address, slot = 0;
    const uint8_t *code = is_tail_call ? space_file_bytes(program->space, jump, &size) : NULL;
    struct instruction insn;
    struct value_location callee = {0};

    if (code && arch_decode(code, size, jump, &insn) &&
        (insn.kind == INSN_JUMP || insn.kind == INSN_BRANCH)) {
        if (returns_by_probe(program, insn.target))
            return;
        jump = insn.target;
        code = space_file_bytes(program->space, jump, &size);
    }
    if (code && arch_find_jump_operand(code, size, jump, &callee, &slot))
        array_push(steps, step_of(STEP_WATCH_RETURN, callee, slot));
    else
        array_push(steps, {.kind = STEP_WATCH_RETURN, .operand = OPERAND_NONE});
}

void driver_list_steps(const struct program *program, const struct site *site,
                       enum probe_moment moment, step_list *steps)
{
    site_actions actions = {0};

    site_list_actions(site, moment, &actions);
    array_each (action, &actions) {
        switch (action->kind) {
        case ACTION_PROBE:
        case ACTION_RETURNED:
            array_push(steps, driver_probe_step(action->probe, action->value, site->is_go));
            break;
        case ACTION_WATCH_RETURN:
            add_watch(program, site, action->probe.op == PROBE_TAIL, steps);
            break;
        case ACTION_STACK_JUMP:
            array_push(steps, step_of(STEP_STACK_JUMP, action->value, action->slot));
            steps->items[steps->count - 1].variant = (uint8_t)action->jump;
            break;
        }
    }
    array_free(&actions);
}

void driver_emit_steps(struct code_buffer *copy, uint64_t source, step_list *steps)
{
    size_t size = steps->count * sizeof steps->items[0] + offsetof(struct agent_step, offset);

    array_push(steps, {.kind = STEP_END});

    uint64_t at = arch_emit_agent_call(copy, source, steps->items, size);
    array_each (step, steps) {
        if (step->operand == OPERAND_AT_ADDRESS)
            array_push(&copy->relocations, {at + offsetof(struct agent_step, address),
                                            step->address, RELOCATE_ADDRESS});
        at += sizeof *step;
    }
    array_free(steps);
}

/* Beyond the red zone may lie a page that the function has yet to touch, whose fault would then not
 * be in its count. Go has no red zone, and little stack to spare. */
static bool may_have_red_zone(const struct site *site)
{
    array_each (probe, &site->probes)
        if (probe->has_no_red_zone)
            return false;
    return !site->is_go && (site->probes.count || site->hook || site->follows_return_site);
}

uint64_t driver_emit_check(struct code_buffer *copy, const struct program *program,
                           const struct site *site)
{
    return arch_emit_check(copy, site->address, driver_program_of(program)->tracer,
                           may_have_red_zone(site));
}
