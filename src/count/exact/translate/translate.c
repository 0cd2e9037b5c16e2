/* Translating a function: finding its blocks, linking them, and adding them to the cache. */
#include "translator.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LONGEST_BLOCK = 1000, UNKNOWN_FUNCTION_REACH = 4096 };

bool unit_examine(const struct unit *unit, uint64_t address, struct examined_instruction *out)
{
    size_t size = 0;
    const uint8_t *code = module_bytes(unit->module, address, &size);

    return code && arch_examine(code, size, address, out) && !out->is_foreign;
}

/* The site at an address, if translated code has anything to do there. */
const struct site *unit_site(const struct unit *unit, uint64_t address)
{
    const struct site *site = program_site(unit->program, address);

    return site && (site->probes.count || site_is_stack_jump(site) || needs_tracer(site)) ? site
                                                                                          : NULL;
}

static bool is_start(const struct unit *unit, uint64_t address)
{
    return map_get(&unit->is_start, address) ||
           cache_block(unit->cache, address - unit->module->bias);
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

bool unit_ends_block(const struct unit *unit, const struct examined_instruction *insn,
                     size_t length)
{
    uint64_t next = end_of(insn);

    return insn->instruction.kind != INSN_PLAIN || length == LONGEST_BLOCK ||
           is_start(unit, next) || unit_site(unit, next) || !is_inside(unit, next) ||
           has_probes_at(unit_site(unit, insn->instruction.address), PROBE_AFTER);
}

static void find_blocks(struct unit *unit, uint64_t first)
{
    add_start(unit, first);
    map_put(&unit->has_entry, first, unit); /* an indirect jump may well have led here */
    for (size_t i = 0; i < unit->starts.count; i++) {
        struct examined_instruction insn;
        bool is_valid = unit_examine(unit, unit->starts.items[i], &insn);
        for (size_t length = 1; is_valid && !unit_ends_block(unit, &insn, length); length++)
            is_valid = unit_examine(unit, end_of(&insn), &insn);

        enum instruction_kind kind = is_valid ? insn.instruction.kind : INSN_RETURN;
        if (kind == INSN_JUMP || kind == INSN_BRANCH)
            add_start(unit, insn.instruction.target);
        if (is_valid && instruction_is_call(&insn.instruction))
            map_put(&unit->has_entry, end_of(&insn), unit);
        if (kind != INSN_JUMP && kind != INSN_JUMP_INDIRECT && kind != INSN_RETURN)
            add_start(unit, end_of(&insn));
    }
}

void unit_mark(struct unit *unit, struct pc_map_entry pc_entry)
{
    pc_entry.at = code_here(&unit->copy);
    if (unit->copy.pc_map.count &&
        unit->copy.pc_map.items[unit->copy.pc_map.count - 1].at == pc_entry.at)
        unit->copy.pc_map.count--;
    array_push(&unit->copy.pc_map, pc_entry);
}

void unit_mark_between_blocks(struct unit *unit, uint64_t source, uint64_t origin)
{
    unit_mark(unit,
              (struct pc_map_entry){.source = source, .origin = origin, .stage = STAGE_TRANSLATED});
}

void unit_add_door(struct unit *unit, enum trapdoor_kind kind, uint64_t origin, uint64_t field)
{
    uint64_t at = emit_trapdoor(&unit->copy, false);

    array_push(&unit->doors,
               {at, origin, kind == TRAPDOOR_LINK ? field : code_here(&unit->copy), kind});
}

void unit_link(struct unit *unit, int condition, uint64_t target, bool is_fallen_into)
{
    array_push(&unit->links, {emit_open_jump(&unit->copy, condition), target, is_fallen_into});
}

void unit_join_chain(struct unit *unit, uint64_t address)
{
    array_push(&unit->fixups, {code_here(&unit->copy), address, FIXUP_ENTRY});
    emit_entry(&unit->copy, address, 0);
}

void unit_dispatch(struct unit *unit)
{
    array_push(&unit->fixups, {.at = code_here(&unit->copy), .kind = FIXUP_DISPATCH});
    emit_dispatch(&unit->copy, 0);
}

static int compare_origin(const void *address, const void *block)
{
    return COMPARE(*(const uint64_t *)address, ((const struct translation *)block)->origin);
}

/* A jump to another unit goes to a trapdoor, until it is linked. */
static void resolve_links(struct unit *unit)
{
    array_each (link, &unit->links) {
        const struct translation *target =
            unit->blocks.count ? bsearch(&link->target, unit->blocks.items, unit->blocks.count,
                                         sizeof *target, compare_origin)
                               : NULL;
        arch_aim(&unit->copy, link->field, target ? target->start : code_here(&unit->copy));
        if (target)
            continue;
        unit_mark_between_blocks(unit, link->target, link->target);
        unit_add_door(unit, TRAPDOOR_LINK, link->target, link->field);
        if (link->is_fallen_into)
            step_way_out(unit, link->target, false);
        else
            arch_emit_jump(&unit->copy, link->target);
    }
}

/* Its address is as near the module as it will be when it is loaded, and aligned as in the cache.
 */
static struct unit unit_begin(struct program *program, const struct module *module)
{
    enum { BELOW = 64 << 20 };
    struct cache *cache = placement_of(program, module)->cache;
    uint64_t near = load_neighbour(program->space, module)->range.start - BELOW;

    return (struct unit){
        .program = program,
        .cache = cache,
        .module = module,
        .copy.address = near - near % CACHE_LINE + cache->code.count % CACHE_LINE,
    };
}

/* Passes `ok` through, having added the unit to the cache and the program if it is true. */
static bool unit_end(struct unit *unit, struct thread *via, bool ok, struct error *err)
{
    enum { ALIGNMENT = 16 };

    if (ok) {
        resolve_links(unit);
        code_align(&unit->copy, ALIGNMENT);
        cache_add_unit(unit);
    }
    array_free(&unit->starts);
    array_free(&unit->links);
    array_free(&unit->blocks);
    array_free(&unit->doors);
    array_free(&unit->fixups);
    map_free(&unit->is_start);
    map_free(&unit->has_entry);
    code_buffer_free(&unit->copy);
    return ok && load_cache(via, unit->module, err);
}

static bool translate_function(struct thread *via, const struct module *module, uint64_t address,
                               struct error *err)
{
    struct unit unit = unit_begin(program_of(via), module);
    const char *path = image_facts(module->image)->path;
    bool ok = true;

    unit.function = module_function_at(module, address);
    if (!is_inside(&unit, address))
        unit.function = (struct address_range){address, address + UNKNOWN_FUNCTION_REACH};
    unit.function = remap_avoid(exact_program_of(unit.program), unit.function, address);
    if (space_code_differs(unit.program->space, module, unit.function))
        return error_set(err, "the program has rewritten the code of %s", path);
    find_blocks(&unit, address);
    array_sort(&unit.starts, compare_addresses);
    for (size_t i = 0; ok && i < unit.starts.count; i++)
        ok = unit_write_block(&unit, unit.starts.items[i],
                              i + 1 < unit.starts.count ? unit.starts.items[i + 1] : 0) ||
             error_set(err, "the code at %#" PRIx64 " in %s refers to an address out of reach",
                       unit.starts.items[i] - module->bias, path);
    return unit_end(&unit, via, ok, err);
}

bool translate(struct thread *via, uint64_t address, struct translation *out, struct error *err)
{
    const struct module *module = space_module_at(program_of(via)->space, address);
    const struct placement *placement = placement_of(program_of(via), module);

    if (!load_catch_up(via, module, err) ||
        (!cache_block(placement->cache, address - module->bias) &&
         !translate_function(via, module, address, err)))
        return false;

    const struct translation *block = cache_block(placement->cache, address - module->bias);
    *out = (struct translation){address, load_address(placement, block->start),
                                load_address(placement, block->past_probes)};
    return true;
}

bool translate_entry(struct thread *via, uint64_t address, struct error *err)
{
    struct unit unit =
        unit_begin(program_of(via), space_module_at(program_of(via)->space, address));

    unit_join_chain(&unit, address);
    unit_link(&unit, ARCH_NO_CONDITION, address, false);
    return unit_end(&unit, via, true, err);
}
