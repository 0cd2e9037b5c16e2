/* What a site has the agent do, and the code in a stub that calls it. */
#include "private.h"

#include <stdlib.h>

static struct agent_step step_of(struct probe_action action, struct value_location value,
                                 uint8_t flags)
{
    return (struct agent_step){
        .flags = flags | (value.in_memory ? AGENT_STEP_IN_MEMORY : 0),
        .op = (uint8_t)action.op,
        .base = (uint8_t)value.base,
        .offset = value.offset,
        .region = action.region,
        .piece = action.piece,
    };
}

static struct agent_step step_from_slot(uint64_t slot, uint8_t flags)
{
    return (struct agent_step){.flags = flags | AGENT_STEP_FIXED | AGENT_STEP_IN_MEMORY,
                               .op = PROBE_NOTHING,
                               .region = (uint32_t)slot,
                               .piece = (uint32_t)(slot >> 32)};
}

static struct agent_step step_of_stack_jump(const struct site_action *action)
{
    struct agent_step step = action->slot ? step_from_slot(action->slot, AGENT_STEP_STACK_JUMP)
                                          : step_of((struct probe_action){.op = PROBE_NOTHING},
                                                    action->value, AGENT_STEP_STACK_JUMP);

    step.jump = (uint8_t)action->jump;
    return step;
}

bool steps_is_measured_entry(const struct program *program, uint64_t address)
{
    const struct site *site = program_site(program, address);

    for (size_t i = 0; site && i < site->probes.count; i++) {
        enum probe_op op = site->probes.items[i].action.op;
        if (op >= PROBE_ENTER && op <= PROBE_ENTER_PART)
            return true;
    }
    return false;
}

/* The return from a tail call needs no watching if the callee is measured itself. Returns whether
 * it may; where only running will tell, adds a step that finds the callee. */
static bool add_callee_step(const struct program *program, const struct site *site,
                            step_list *steps)
{
    size_t size = 0;
    uint64_t jump = site->address, slot = 0;
    const uint8_t *code = space_file_bytes(program->space, jump, &size);
    struct instruction insn;
    struct value_location value = {0};

    if (code && arch_decode(code, size, jump, &insn) &&
        (insn.kind == INSN_JUMP || insn.kind == INSN_BRANCH)) {
        if (steps_is_measured_entry(program, insn.target))
            return false;
        jump = insn.target;
        code = space_file_bytes(program->space, jump, &size);
    }
    if (!code || !arch_find_jump_operand(code, size, jump, &value, &slot))
        return true;
    if (slot)
        array_push(steps, step_from_slot(slot, AGENT_STEP_TARGET));
    else
        array_push(steps, step_of((struct probe_action){0}, value, AGENT_STEP_TARGET));
    return true;
}

void steps_mark(struct code_buffer *copy, uint64_t source)
{
    uint64_t here = code_here(copy);

    if (!copy->pc_map.count || copy->pc_map.items[copy->pc_map.count - 1].at != here)
        array_push(&copy->pc_map, {here, source, source, STAGE_IN_PROBE, .pushed = 0});
}

static void emit_marked(struct code_buffer *copy, uint64_t source, const void *bytes, size_t size)
{
    steps_mark(copy, source);
    code_emit(copy, bytes, size);
}

/* The agent runs on a stack of its own, as the program's may be small or full. */
void driver_emit_steps(struct code_buffer *copy, uint64_t source, step_list *steps)
{
    static const uint8_t save_sp[] = {0x65, 0x48, 0x89, 0x24, 0x25, AGENT_SAVED_SP, 0, 0, 0};
    static const uint8_t switch_sp[] = {0x65, 0x48, 0x8b, 0x24, 0x25, AGENT_STACK_TOP, 0, 0, 0};
    static const uint8_t call_agent[] = {0x65, 0xff, 0x14, 0x25, AGENT_ENTRY, 0, 0, 0};
    static const uint8_t restore_sp[] = {0x65, 0x48, 0x8b, 0x24, 0x25, AGENT_SAVED_SP, 0, 0, 0};
    uint32_t steps_size = (uint32_t)(steps->count * sizeof steps->items[0]);

    steps->items[steps->count - 1].flags |= AGENT_STEP_LAST;
    emit_marked(copy, source, save_sp, sizeof save_sp);
    emit_marked(copy, source, switch_sp, sizeof switch_sp);
    emit_marked(copy, source, call_agent, sizeof call_agent);
    emit_marked(copy, source, &(uint8_t){X86_LONG_JUMP}, 1);
    size_t padding = -(code_here(copy) + sizeof steps_size) % AGENT_STEP_ALIGNMENT;
    code_emit(copy, &(uint32_t){steps_size + (uint32_t)padding}, sizeof steps_size);
    code_align(copy, AGENT_STEP_ALIGNMENT);
    code_emit(copy, steps->items, steps_size);
    emit_marked(copy, source, restore_sp, sizeof restore_sp);
}

void driver_list_steps(const struct program *program, const struct site *site,
                       enum probe_moment moment, step_list *steps)
{
    site_actions actions = {0};

    site_list_actions(site, moment, &actions);
    array_each (action, &actions) {
        if (action->kind == ACTION_STACK_JUMP) {
            array_push(steps, step_of_stack_jump(action));
        } else if (action->kind == ACTION_WATCH_RETURN) {
            struct agent_step watched = steps->items[--steps->count];
            if (action->probe.op != PROBE_TAIL || add_callee_step(program, site, steps))
                watched.flags |= AGENT_STEP_WATCH;
            array_push(steps, watched);
        } else {
            array_push(steps,
                       step_of(action->probe, action->value, site->is_go ? AGENT_STEP_GO : 0));
        }
    }
    array_free(&actions);
}
