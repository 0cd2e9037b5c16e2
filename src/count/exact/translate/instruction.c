/* Translating one instruction, with the probes on it and on the edges out of it. */
#include "translator.h"

#include <stdlib.h>
#include <string.h>

/* The way out to native code. The middle of a window is no place to land, so the instructions are
 * copied up to the next jump, whose target cannot be there. */
void step_way_out(struct unit *unit, uint64_t address, bool is_past_probes)
{
    struct examined_instruction insn;
    struct instruction moved;
    struct error ignored; /* what cannot be moved is in no window either */
    size_t size = 0;

    for (;; address = end_of(&insn), is_past_probes = false) {
        const struct site *site = is_past_probes ? NULL : program_site(unit->program, address);
        if (site && may_open_at(site)) {
            emit_target(&unit->copy, address);
            unit_dispatch(unit);
            return;
        }
        const uint8_t *code = module_bytes(unit->module, address, &size);
        size_t bytes = unit->copy.bytes.count, pc_map = unit->copy.pc_map.count;
        size_t relocations = unit->copy.relocations.count;
        if ((site && site->hook && site->hook != HOOK_STACK_JUMP) ||
            !unit_examine(unit, address, &insn) ||
            (!is_past_probes &&
             (insn.instruction.kind == INSN_SYSCALL || insn.instruction.kind == INSN_HALT)) ||
            !arch_move(&unit->copy, code, size, address, NULL, &moved, &ignored)) {
            unit->copy.bytes.count = bytes;
            unit->copy.pc_map.count = pc_map;
            unit->copy.relocations.count = relocations;
            arch_emit_jump(&unit->copy, address);
            return;
        }
        if (moved.kind != INSN_PLAIN && moved.kind != INSN_BRANCH) {
            arch_jump_back(&unit->copy, &moved);
            return;
        }
    }
}

void step_leave_if_closed(struct unit *unit, uint64_t address, bool is_past_probes)
{
    uint64_t field = emit_if_closed(&unit->copy);

    step_way_out(unit, address, is_past_probes);
    emit_end_closed(&unit->copy, field);
}

/* Some steps hold an address in the image. They lie among the code, just as they are given. */
static void emit_steps(struct code_buffer *copy, uint64_t source, step_list *steps)
{
    size_t start = copy->bytes.count;

    driver_emit_steps(copy, source, steps);

    const uint8_t *found = memmem(copy->bytes.items + start, copy->bytes.count - start,
                                  steps->items, steps->count * sizeof steps->items[0]);
    uint64_t first = copy->address + (uint64_t)(found - copy->bytes.items);
    for (size_t i = 0; i < steps->count; i++)
        if (steps->items[i].flags & AGENT_STEP_FIXED)
            array_push(&copy->relocations, {.field = first + i * sizeof steps->items[0] +
                                                     offsetof(struct agent_step, region)});
}

/* What ends a call is applied once the instructions that end it have been counted. */
void step_probes(struct unit *unit, const struct site *site, enum probe_moment moment,
                 bool those_that_end_calls)
{
    step_list all = {0}, chosen = {0};

    if (site)
        driver_list_steps(unit->program, site, moment, &all);
    array_each (step, &all)
        if ((step->op == PROBE_RETURN || (step->flags & AGENT_STEP_STACK_JUMP)) ==
                those_that_end_calls ||
            moment != PROBE_BEFORE)
            array_push(&chosen, *step);
    if (chosen.count)
        emit_steps(&unit->copy, site->address, &chosen);
    array_free(&all);
    array_free(&chosen);
}

/* Goes on to the target, or falls into it if its block is `next`. */
void step_edge(struct unit *unit, const struct examined_instruction *from, enum probe_moment moment,
               uint64_t target, uint64_t next)
{
    const struct site *site = unit_site(unit, from->instruction.address);

    if (has_probes_at(site, PROBE_AFTER) || has_probes_at(site, PROBE_TAKEN)) {
        step_probes(unit, site, moment, false);
        uint64_t field = emit_if_closed(&unit->copy);
        if (moment == PROBE_TAKEN)
            arch_emit_jump(&unit->copy, target);
        else
            step_way_out(unit, target, false);
        emit_end_closed(&unit->copy, field);
    }
    if (target != next || map_get(&unit->has_entry, next))
        unit_link(unit, ARCH_NO_CONDITION, target, moment == PROBE_AFTER);
}

static void emit_branch(struct unit *unit, const struct examined_instruction *insn, uint64_t next)
{
    const struct site *site = unit_site(unit, insn->instruction.address);
    size_t size = 0;

    if (insn->condition != ARCH_NO_CONDITION && !has_probes_at(site, PROBE_TAKEN) &&
        !has_probes_at(site, PROBE_AFTER)) {
        unit_link(unit, insn->condition, insn->instruction.target, false);
    } else {
        /* Taken, it skips the jump that skips the taken edge. loop and jrcxz have no long form. */
        if (insn->condition == ARCH_NO_CONDITION)
            code_emit(&unit->copy, module_bytes(unit->module, insn->instruction.address, &size),
                      insn->instruction.length - 1U);
        else
            code_emit(&unit->copy, &(uint8_t){(uint8_t)(0x70 | insn->condition)}, 1);
        code_emit(&unit->copy, "\x05\xe9\0\0\0\0", 6);
        uint64_t field = code_here(&unit->copy) - sizeof(int32_t);
        step_edge(unit, insn, PROBE_TAKEN, insn->instruction.target, 0);
        arch_aim(&unit->copy, field, code_here(&unit->copy));
    }
    step_edge(unit, insn, PROBE_AFTER, end_of(insn), next);
}

static void emit_call(struct unit *unit, const struct examined_instruction *insn)
{
    uint64_t field = arch_emit_open_push(&unit->copy);

    if (insn->instruction.kind == INSN_CALL)
        step_edge(unit, insn, PROBE_TAKEN, insn->instruction.target, 0);
    else
        unit_dispatch(unit);
    arch_emit_pushed(&unit->copy, field, end_of(insn));
}

static bool emit_indirect(struct unit *unit, const struct examined_instruction *insn,
                          struct pc_map_entry at)
{
    size_t size = 0;
    const uint8_t *code = module_bytes(unit->module, insn->instruction.address, &size);

    emit_borrow(&unit->copy);
    at.is_borrowing = true;
    unit_mark(unit, at);
    if (insn->instruction.kind == INSN_RETURN)
        code_emit(&unit->copy, "\x58", 1); /* pop %rax */
    else if (!arch_load_target(&unit->copy, code, size, insn->instruction.address))
        return false;
    if (insn->popped) {
        code_emit(&unit->copy, "\x48\x8d\xa4\x24", 4); /* lea popped(%rsp),%rsp */
        code_emit(&unit->copy, &(uint32_t){insn->popped}, sizeof(uint32_t));
    }
    if (insn->instruction.kind != INSN_CALL_INDIRECT) {
        unit_dispatch(unit);
        return true;
    }
    unit_mark(unit, at);
    emit_call(unit, insn);
    return true;
}

static void emit_system_call(struct unit *unit, const struct examined_instruction *insn,
                             struct pc_map_entry at)
{
    uint64_t after = end_of(insn), unfollowed = emit_system_call_check(&unit->copy);
    uint64_t door = emit_trapdoor(&unit->copy, true);

    step_way_out(unit, at.origin, true);
    arch_aim(&unit->copy, unfollowed, code_here(&unit->copy));
    array_push(&unit->doors, {door, at.origin, code_here(&unit->copy), TRAPDOOR_SYSCALL});
    unit_mark(unit, at);
    code_emit(&unit->copy, "\x0f\x05", 2);
    unit_mark_between_blocks(unit, at.source, after);
    arch_emit_after_system_call(&unit->copy, after);
}

bool step_instruction(struct unit *unit, const struct examined_instruction *insn,
                      struct pc_map_entry at, uint64_t next)
{
    size_t size = 0, pc_map = 0;
    const uint8_t *code = module_bytes(unit->module, insn->instruction.address, &size);
    struct instruction moved;
    struct error ignored;

    unit_mark(unit, at);
    switch (insn->instruction.kind) {
    case INSN_JUMP:
        step_edge(unit, insn, PROBE_TAKEN, insn->instruction.target, 0);
        return true;
    case INSN_BRANCH:
        emit_branch(unit, insn, next);
        return true;
    case INSN_CALL:
        emit_call(unit, insn);
        return true;
    case INSN_SYSCALL:
        emit_system_call(unit, insn, at);
        return true;
    case INSN_PLAIN:
    case INSN_HALT:
        pc_map = unit->copy.pc_map.count;
        bool ok =
            arch_move(&unit->copy, code, size, insn->instruction.address, NULL, &moved, &ignored);
        unit->copy.pc_map.count = pc_map;
        return ok;
    default:
        return emit_indirect(unit, insn, at);
    }
}
