/* Translating one block, which runs straight from its first instruction to its last.
 *
 * It is counted in one go, before an instruction that is about to overwrite the flags if it has
 * one. Each instruction's PC map entry says how far ahead of it the count then is, so that a signal
 * can put that right. */
#include "translator.h"

#include <stdlib.h>

enum { FLAGS_LOOKAHEAD = 12 };

typedef ARRAY(struct examined_instruction) block;

static bool are_flags_dead(const struct unit *unit, uint64_t address)
{
    struct examined_instruction insn;

    for (unsigned i = 0; i < FLAGS_LOOKAHEAD && unit_examine(unit, address, &insn); i++) {
        enum instruction_kind kind = insn.instruction.kind;
        if (insn.sets_all_flags)
            return true;
        if (insn.reads_flags || (kind != INSN_PLAIN && kind != INSN_JUMP && kind != INSN_CALL))
            return false;
        address = kind == INSN_PLAIN ? end_of(&insn) : insn.instruction.target;
    }
    return false;
}

/* The instruction before which the flags are dead, or else the block's length. */
static size_t place_for_count(const struct unit *unit, const block *insns)
{
    for (size_t i = 0; i < insns->count; i++)
        if (insns->items[i].sets_all_flags)
            return i;
    return are_flags_dead(unit, insns->items[insns->count - 1].instruction.address)
               ? insns->count - 1
               : insns->count;
}

static bool emit_body(struct unit *unit, const block *insns, const struct site *site, uint64_t next)
{
    const struct examined_instruction *last = &insns->items[insns->count - 1];
    enum instruction_kind kind = last->instruction.kind;
    bool falls_on = kind == INSN_PLAIN || kind == INSN_SYSCALL || kind == INSN_HALT, ok = true;
    size_t dead_at = ends_calls(site) ? insns->count : place_for_count(unit, insns);
    size_t count_at = dead_at < insns->count ? dead_at : 0;

    for (size_t i = 0; i < insns->count; i++) {
        uint64_t address = insns->items[i].instruction.address;
        if (i == count_at)
            emit_count(&unit->copy, (unsigned)insns->count, !falls_on, i == dead_at);
        if (i == 0 && ends_calls(site)) {
            step_probes(unit, site, PROBE_BEFORE, true);
            step_leave_if_closed(unit, address, true);
        }
        struct pc_map_entry at = {
            .source = address,
            .origin = address,
            .stage = STAGE_TRANSLATED,
            .instructions_ahead = (int16_t)((i >= count_at ? insns->count : 0) - i),
            .branches_ahead = (int8_t)(i >= count_at && !falls_on),
            .has_fired = i == 0 && site,
        };
        ok &= step_instruction(unit, &insns->items[i], at, next);
    }
    if (falls_on && !has_probes_at(unit_site(unit, last->instruction.address), PROBE_AFTER))
        unit_mark_between_blocks(unit, last->instruction.address, end_of(last));
    if (falls_on)
        step_edge(unit, last, PROBE_AFTER, end_of(last), next);
    return ok;
}

bool unit_write_block(struct unit *unit, uint64_t address, uint64_t next)
{
    const struct site *site = unit_site(unit, address);
    struct translation made = {.origin = address};
    struct examined_instruction insn;
    block insns = {0};

    for (bool more = unit_examine(unit, address, &insn); more;) {
        array_push(&insns, insn);
        more =
            !unit_ends_block(unit, &insn, insns.count) && unit_examine(unit, end_of(&insn), &insn);
    }
    if (map_get(&unit->has_entry, address))
        unit_join_chain(unit, address);
    made.start = code_here(&unit->copy);
    unit_mark_between_blocks(unit, address, address);
    if (needs_tracer(site))
        unit_add_door(unit, TRAPDOOR_HOOK, address, 0);
    step_probes(unit, site, PROBE_BEFORE, false);
    made.past_probes = code_here(&unit->copy);
    array_push(&unit->blocks, made);
    if (site && site->probes.count && !ends_calls(site) && !has_probes_at(site, PROBE_AFTER) &&
        !has_probes_at(site, PROBE_TAKEN))
        step_leave_if_closed(unit, address, true);
    if (!insns.count) {
        unit_add_door(unit, TRAPDOOR_REFUSAL, address, 0);
        arch_emit_jump(&unit->copy, address);
    }

    bool ok = !insns.count || emit_body(unit, &insns, site, next);
    array_free(&insns);
    return ok;
}
