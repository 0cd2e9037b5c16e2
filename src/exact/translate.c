/* Translating a function: finding its blocks, linking them, and writing them to the target. */
#include "unit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum { LONGEST_BLOCK = 1000, UNKNOWN_FUNCTION_REACH = 4096 };

bool unit_examine(const struct unit *unit, uint64_t address, struct x86_examined *out)
{
    size_t size = 0;
    const uint8_t *code = module_bytes(unit->module, address, &size);

    return code && x86_examine(code, size, address, out) && !out->is_foreign;
}

/* The site at an address, if translated code has anything to do there. */
const struct site *unit_site(const struct unit *unit, uint64_t address)
{
    const struct site *site = program_site(unit->program, address);

    return site && (site->probes.count || site_is_landing(site) || needs_tracer(site)) ? site
                                                                                       : NULL;
}

static bool is_start(const struct unit *unit, uint64_t address)
{
    return map_get(&unit->is_start, address) || map_get(&unit->state->blocks, address);
}

static bool is_inside(const struct unit *unit, uint64_t address)
{
    return range_holds(unit->function, address);
}

static void add_start(struct unit *unit, uint64_t address)
{
    if (!is_inside(unit, address) || is_start(unit, address))
        return;
    map_put(&unit->is_start, address, unit);
    array_push(&unit->starts, address);
}

bool unit_ends_block(const struct unit *unit, const struct x86_examined *insn, size_t length)
{
    uint64_t next = end_of(insn);

    return insn->instruction.kind != X86_PLAIN || length == LONGEST_BLOCK || is_start(unit, next) ||
           unit_site(unit, next) || !is_inside(unit, next) ||
           has_probes_at(unit_site(unit, insn->instruction.address), PROBE_AFTER);
}

static void find_blocks(struct unit *unit, uint64_t first)
{
    add_start(unit, first);
    for (size_t i = 0; i < unit->starts.count; i++) {
        struct x86_examined insn;
        bool is_valid = unit_examine(unit, unit->starts.items[i], &insn);
        for (size_t length = 1; is_valid && !unit_ends_block(unit, &insn, length); length++)
            is_valid = unit_examine(unit, end_of(&insn), &insn);

        enum x86_kind kind = is_valid ? insn.instruction.kind : X86_RETURN;
        if (kind == X86_JUMP || kind == X86_BRANCH)
            add_start(unit, insn.instruction.target);
        if (is_valid && x86_is_call(&insn.instruction))
            map_put(&unit->is_return_address, end_of(&insn), unit);
        if (kind != X86_JUMP && kind != X86_JUMP_INDIRECT && kind != X86_RETURN)
            add_start(unit, end_of(&insn));
    }
}

void unit_mark(struct unit *unit, struct x86_landmark landmark)
{
    landmark.at = x86_here(&unit->copy);
    if (unit->copy.landmarks.count &&
        unit->copy.landmarks.items[unit->copy.landmarks.count - 1].at == landmark.at)
        unit->copy.landmarks.count--;
    array_push(&unit->copy.landmarks, landmark);
}

void unit_mark_between_blocks(struct unit *unit, uint64_t source, uint64_t origin)
{
    unit_mark(unit,
              (struct x86_landmark){.source = source, .origin = origin, .stage = X86_TRANSLATED});
}

void unit_add_door(struct unit *unit, enum trapdoor_kind kind, uint64_t origin, uint64_t field)
{
    table_add_door(unit->state, emit_breakpoint(&unit->copy),
                   (struct trapdoor){kind, origin, field});
}

void unit_link(struct unit *unit, int condition, uint64_t target)
{
    array_push(&unit->links, {emit_open_jump(&unit->copy, condition), target});
}

void unit_join_chain(struct unit *unit, uint64_t address)
{
    uint64_t entry = x86_here(&unit->copy);

    emit_entry(&unit->copy, address, table_chain(unit->state, address));
    table_set_chain(unit->state, address, entry);
    array_push(&unit->entries, address);
}

static void resolve_links(struct unit *unit)
{
    array_each (link, &unit->links) {
        const struct translation *target = map_get(&unit->state->blocks, link->target);
        if (target && x86_aim(&unit->copy, link->field, target->start))
            continue;
        x86_aim(&unit->copy, link->field, x86_here(&unit->copy));
        unit_mark_between_blocks(unit, link->target, link->target);
        unit_add_door(unit, TRAPDOOR_LINK, link->target, link->field);
    }
}

static struct unit unit_begin(struct thread *via, const struct module *module)
{
    struct program *program = program_of(via);

    return (struct unit){
        .via = via, .program = program, .state = exact_program_of(program), .module = module};
}

/* Passes `ok` through, having written the unit if it is true. */
static bool unit_end(struct unit *unit, bool ok, struct error *err)
{
    if (ok)
        resolve_links(unit);
    ok = ok && space_add_stub(unit->program->space, &unit->via->tracee, &unit->copy, err);
    array_each (address, &unit->entries)
        ok = ok && table_publish(unit->via, *address, err);
    array_free(&unit->starts);
    array_free(&unit->links);
    array_free(&unit->entries);
    map_free(&unit->is_start);
    map_free(&unit->is_return_address);
    x86_copy_free(&unit->copy);
    return ok;
}

/* Room costs only addresses, and what is not used is left for the next unit. */
static size_t room_needed(const struct unit *unit)
{
    enum { A_BLOCK = 320, A_BYTE = 8 };
    size_t bytes = unit->function.end - unit->function.start, room = bytes * A_BYTE;

    array_each (start, &unit->starts) {
        room += A_BLOCK;
        if (unit_site(unit, *start))
            room += site_copy_size(unit->program, *start) +
                    2 * MIN(bytes, UNKNOWN_FUNCTION_REACH) * A_BYTE;
    }
    return room;
}

const struct translation *translate(struct thread *via, uint64_t address, struct error *err)
{
    struct unit unit = unit_begin(via, space_module_at(program_of(via)->space, address));
    uint64_t bias = unit.module->bias;

    if (map_get(&unit.state->blocks, address))
        return map_get(&unit.state->blocks, address);
    unit.function = module_function_at(unit.module, address);
    if (!is_inside(&unit, address))
        unit.function = (struct address_range){address, address + UNKNOWN_FUNCTION_REACH};
    if (space_code_differs(unit.program->space, unit.module, unit.function)) {
        error_set(err, "the program has rewritten the code of %s",
                  image_facts(unit.module->image)->path);
        return NULL;
    }
    unit.program->space->modules.items[unit.module - unit.program->space->modules.items]
        .is_translated = true;
    find_blocks(&unit, address);
    array_sort(&unit.starts, compare_addresses);

    bool ok = space_room_for_stub(unit.program->space, &via->tracee, unit.module,
                                  room_needed(&unit), &unit.copy.address, err);
    for (size_t i = 0; ok && i < unit.starts.count; i++)
        ok = unit_write_block(&unit, unit.starts.items[i],
                              i + 1 < unit.starts.count ? unit.starts.items[i + 1] : 0) ||
             error_set(err, "the code at %#" PRIx64 " in %s refers to an address out of reach",
                       unit.starts.items[i] - bias, image_facts(unit.module->image)->path);
    return unit_end(&unit, ok, err) ? map_get(&exact_program_of(program_of(via))->blocks, address)
                                    : NULL;
}

bool translate_approach(struct thread *via, uint64_t address, const struct agent_step *step,
                        bool is_entry, uint64_t *start, struct error *err)
{
    enum { ROOM = 512 };
    const struct space *space = program_of(via)->space;
    const struct module *module = space_module_at(space, address);
    const struct site *site = program_site(program_of(via), address);
    struct unit unit = unit_begin(via, module ? module : &space->modules.items[0]);

    if (!space_room_for_stub(unit.program->space, &via->tracee, unit.module, ROOM,
                             &unit.copy.address, err))
        return false;
    *start = unit.copy.address;
    if (is_entry)
        unit_join_chain(&unit, address);
    if (step) {
        step_list steps = {0};
        array_push(&steps, *step);
        jump_emit_steps(&unit.copy, address, &steps);
        array_free(&steps);
    }
    /* From native code, a site would only lead back here. */
    if (step && !(site && may_open_at(site))) {
        uint64_t field = emit_if_closed(&unit.copy);
        x86_emit_jump(&unit.copy, address);
        emit_end_closed(&unit.copy, field);
    }
    unit_link(&unit, X86_NO_CONDITION, address);
    return unit_end(&unit, true, err);
}
