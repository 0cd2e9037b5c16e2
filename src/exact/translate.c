/* Translating a function: finding its blocks, and writing each with its count and its probes.
 *
 * A block runs straight from its first instruction to its last. It is counted in one go, before an
 * instruction that is about to overwrite the flags if it has one. Each instruction's landmark says
 * how far ahead of it the count then is, so that a signal can put that right. */
#include "private.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_BLOCK = 1000, FLAGS_LOOKAHEAD = 12, UNKNOWN_FUNCTION_REACH = 4096 };

struct link {
    uint64_t field, target;
};

/* All that is translated at one stop. */
struct unit {
    struct thread *via;
    struct program *program;
    struct exact_program *state;
    const struct module *module;
    struct address_range function;
    address_list starts; /* of its blocks */
    struct map is_start, is_return_address;
    struct x86_copy copy;
    ARRAY(struct link) links;
    address_list entries; /* the addresses whose chains it has joined */
};

static const uint8_t *code_at(const struct unit *unit, uint64_t address, size_t *size)
{
    return image_bytes(unit->module->image, address - unit->module->bias, size);
}

static bool examine(const struct unit *unit, uint64_t address, struct x86_examined *out)
{
    size_t size = 0;
    const uint8_t *code = code_at(unit, address, &size);

    return code && x86_examine(code, size, address, out) && !out->is_foreign;
}

static uint64_t end_of(const struct x86_examined *insn)
{
    return insn->instruction.address + insn->instruction.length;
}

static bool needs_tracer(const struct site *site)
{
    return site && (site->hook == HOOK_LOADER || site->hook == HOOK_RESOLVER);
}

/* The site at an address, if translated code has anything to do there. */
static const struct site *site_at(const struct unit *unit, uint64_t address)
{
    const struct site *site = program_site(unit->program, address);

    return site && (site->probes.count || site->hook == HOOK_LANDING || needs_tracer(site)) ? site
                                                                                            : NULL;
}

static bool has_probes_at(const struct site *site, enum probe_moment moment)
{
    for (size_t i = 0; site && i < site->probes.count; i++)
        if (site->probes.items[i].moment == moment)
            return true;
    return false;
}

/* ---- Finding the blocks ---- */

static bool is_start(const struct unit *unit, uint64_t address)
{
    return map_get(&unit->is_start, address) || map_get(&unit->state->blocks, address);
}

static bool is_inside(const struct unit *unit, uint64_t address)
{
    return unit->function.start <= address && address < unit->function.end;
}

static void add_start(struct unit *unit, uint64_t address)
{
    if (!is_inside(unit, address) || is_start(unit, address))
        return;
    map_put(&unit->is_start, address, unit);
    array_push(&unit->starts, address);
}

static bool ends_block(const struct unit *unit, const struct x86_examined *insn, size_t length)
{
    uint64_t next = end_of(insn);

    return insn->instruction.kind != X86_PLAIN || length == LONGEST_BLOCK || is_start(unit, next) ||
           site_at(unit, next) || !is_inside(unit, next) ||
           has_probes_at(site_at(unit, insn->instruction.address), PROBE_AFTER);
}

static void find_blocks(struct unit *unit, uint64_t first)
{
    add_start(unit, first);
    for (size_t i = 0; i < unit->starts.count; i++) {
        struct x86_examined insn;
        uint64_t at = unit->starts.items[i];
        bool is_valid = examine(unit, at, &insn);
        for (size_t length = 1; is_valid && !ends_block(unit, &insn, length); length++)
            is_valid = examine(unit, at = end_of(&insn), &insn);

        enum x86_kind kind = is_valid ? insn.instruction.kind : X86_RETURN;
        if (kind == X86_JUMP || kind == X86_BRANCH)
            add_start(unit, insn.instruction.target);
        if (kind == X86_CALL || kind == X86_CALL_INDIRECT)
            map_put(&unit->is_return_address, end_of(&insn), unit);
        if (kind != X86_JUMP && kind != X86_JUMP_INDIRECT && kind != X86_RETURN)
            add_start(unit, end_of(&insn));
    }
}

/* ---- Pieces of a block ---- */

static void mark(struct unit *unit, struct x86_landmark landmark)
{
    landmark.at = here(&unit->copy);
    if (unit->copy.landmarks.count &&
        unit->copy.landmarks.items[unit->copy.landmarks.count - 1].at == landmark.at)
        unit->copy.landmarks.count--;
    array_push(&unit->copy.landmarks, landmark);
}

static void mark_between_blocks(struct unit *unit, uint64_t source, uint64_t origin)
{
    mark(unit, (struct x86_landmark){.source = source, .origin = origin, .stage = X86_TRANSLATED});
}

static void add_door(struct unit *unit, enum trapdoor_kind kind, uint64_t origin, uint64_t field)
{
    table_add_door(unit->state, emit_breakpoint(&unit->copy),
                   (struct trapdoor){kind, origin, field});
}

static void link_to(struct unit *unit, int condition, uint64_t target)
{
    array_push(&unit->links, {emit_open_jump(&unit->copy, condition), target});
}

/* The way out to native code. The middle of a window is no place to land, so the instructions are
 * copied up to the next jump, whose target cannot be there. */
static void emit_way_out(struct unit *unit, uint64_t address, bool is_past_probes)
{
    struct x86_examined insn;
    struct x86_instruction moved;
    struct error ignored; /* what cannot be moved is in no window either */
    size_t size = 0;

    for (;; address = end_of(&insn), is_past_probes = false) {
        const struct site *site = is_past_probes ? NULL : program_site(unit->program, address);
        if (site && site->probes.count) {
            emit_dispatch_to(&unit->copy, unit->state->table, address);
            return;
        }
        const uint8_t *code = code_at(unit, address, &size);
        size_t bytes = unit->copy.bytes.count, landmarks = unit->copy.landmarks.count;
        if ((site && site->hook && site->hook != HOOK_LANDING) || !examine(unit, address, &insn) ||
            (!is_past_probes &&
             (insn.instruction.kind == X86_SYSCALL || insn.instruction.kind == X86_HALT)) ||
            !x86_move(&unit->copy, code, size, address, NULL, &moved, &ignored)) {
            unit->copy.bytes.count = bytes;
            unit->copy.landmarks.count = landmarks;
            x86_emit_jump(&unit->copy, address);
            return;
        }
        if (moved.kind != X86_PLAIN && moved.kind != X86_BRANCH) {
            x86_jump_back(&unit->copy, &moved);
            return;
        }
    }
}

static void leave_if_closed(struct unit *unit, uint64_t address, bool is_past_probes)
{
    uint64_t field = emit_if_closed(&unit->copy);

    emit_way_out(unit, address, is_past_probes);
    emit_end_closed(&unit->copy, field);
}

/* What ends a call is applied once the instructions that end it have been counted. */
static void emit_probes(struct unit *unit, const struct site *site, enum probe_moment moment,
                        bool those_that_end_calls)
{
    step_list all = {0}, chosen = {0};

    if (site)
        patch_list_steps(unit->program, site, moment, &all);
    array_each (step, &all)
        if ((step->op == LEDGER_RETURN || (step->flags & AGENT_STEP_LANDING)) ==
                those_that_end_calls ||
            moment != PROBE_BEFORE)
            array_push(&chosen, *step);
    if (chosen.count)
        patch_emit_steps(&unit->copy, site->address, &chosen);
    array_free(&all);
    array_free(&chosen);
}

static bool ends_calls(const struct site *site)
{
    for (size_t i = 0; site && i < site->probes.count; i++)
        if (site->probes.items[i].moment == PROBE_BEFORE &&
            site->probes.items[i].action.op == LEDGER_RETURN)
            return true;
    return site && site->hook == HOOK_LANDING;
}

/* Goes on to the target, or falls into it if its block is `next`. */
static void emit_edge(struct unit *unit, const struct x86_examined *from, enum probe_moment moment,
                      uint64_t target, uint64_t next)
{
    const struct site *site = site_at(unit, from->instruction.address);

    if (has_probes_at(site, PROBE_AFTER) || has_probes_at(site, PROBE_TAKEN)) {
        emit_probes(unit, site, moment, false);
        uint64_t field = emit_if_closed(&unit->copy);
        if (moment == PROBE_TAKEN)
            x86_emit_jump(&unit->copy, target);
        else
            emit_way_out(unit, target, false);
        emit_end_closed(&unit->copy, field);
    }
    if (target != next || map_get(&unit->is_return_address, next))
        link_to(unit, X86_NO_CONDITION, target);
}

static void emit_branch(struct unit *unit, const struct x86_examined *insn, uint64_t next)
{
    const struct site *site = site_at(unit, insn->instruction.address);
    size_t size = 0;

    if (insn->condition != X86_NO_CONDITION && !has_probes_at(site, PROBE_TAKEN) &&
        !has_probes_at(site, PROBE_AFTER)) {
        link_to(unit, insn->condition, insn->instruction.target);
    } else {
        /* Taken, it skips the jump that skips the taken edge. loop and jrcxz have no long form. */
        if (insn->condition == X86_NO_CONDITION)
            x86_emit(&unit->copy, code_at(unit, insn->instruction.address, &size),
                     insn->instruction.length - 1U);
        else
            x86_emit(&unit->copy, &(uint8_t){(uint8_t)(0x70 | insn->condition)}, 1);
        x86_emit(&unit->copy, "\x05\xe9\0\0\0\0", 6);
        uint64_t field = here(&unit->copy) - sizeof(int32_t);
        emit_edge(unit, insn, PROBE_TAKEN, insn->instruction.target, 0);
        emit_aim(&unit->copy, field, here(&unit->copy));
    }
    emit_edge(unit, insn, PROBE_AFTER, end_of(insn), next);
}

static void emit_call(struct unit *unit, const struct x86_examined *insn)
{
    uint64_t return_address = end_of(insn);

    x86_emit(&unit->copy, "\xff\x35\0\0\0\0", 6); /* push literal(%rip) */

    uint64_t field = here(&unit->copy) - sizeof(int32_t);
    if (insn->instruction.kind == X86_CALL)
        link_to(unit, X86_NO_CONDITION, insn->instruction.target);
    else
        emit_dispatch(&unit->copy, unit->state->table);
    emit_aim(&unit->copy, field, here(&unit->copy));
    x86_emit(&unit->copy, &return_address, sizeof return_address);
}

static bool emit_indirect(struct unit *unit, const struct x86_examined *insn,
                          struct x86_landmark at)
{
    size_t size = 0;
    const uint8_t *code = code_at(unit, insn->instruction.address, &size);

    emit_borrow(&unit->copy);
    at.is_borrowing = true;
    mark(unit, at);
    if (insn->instruction.kind == X86_RETURN)
        x86_emit(&unit->copy, "\x58", 1); /* pop %rax */
    else if (!x86_load_target(&unit->copy, code, size, insn->instruction.address))
        return false;
    if (insn->popped) {
        x86_emit(&unit->copy, "\x48\x8d\xa4\x24", 4); /* lea popped(%rsp),%rsp */
        x86_emit(&unit->copy, &(uint32_t){insn->popped}, sizeof(uint32_t));
    }
    if (insn->instruction.kind != X86_CALL_INDIRECT) {
        emit_dispatch(&unit->copy, unit->state->table);
        return true;
    }
    mark(unit, at);
    emit_call(unit, insn);
    return true;
}

static void emit_system_call(struct unit *unit, const struct x86_examined *insn,
                             struct x86_landmark at)
{
    uint64_t after = end_of(insn);

    table_add_door(unit->state, emit_system_call_check(&unit->copy),
                   (struct trapdoor){TRAPDOOR_SYSCALL, at.origin, 0});
    mark(unit, at);
    x86_emit(&unit->copy, "\x0f\x05", 2);
    mark_between_blocks(unit, at.source, after);
    x86_emit(&unit->copy, "\x48\xb9", 2); /* movabs $after,%rcx, as `syscall` leaves it */
    x86_emit(&unit->copy, &after, sizeof after);
}

static bool emit_instruction(struct unit *unit, const struct x86_examined *insn,
                             struct x86_landmark at, uint64_t next)
{
    size_t size = 0, landmarks = 0;
    const uint8_t *code = code_at(unit, insn->instruction.address, &size);
    struct x86_instruction moved;
    struct error ignored;

    mark(unit, at);
    switch (insn->instruction.kind) {
    case X86_JUMP:
        emit_edge(unit, insn, PROBE_TAKEN, insn->instruction.target, 0);
        return true;
    case X86_BRANCH:
        emit_branch(unit, insn, next);
        return true;
    case X86_CALL:
        emit_call(unit, insn);
        return true;
    case X86_SYSCALL:
        emit_system_call(unit, insn, at);
        return true;
    case X86_PLAIN:
    case X86_HALT:
        landmarks = unit->copy.landmarks.count;
        bool ok =
            x86_move(&unit->copy, code, size, insn->instruction.address, NULL, &moved, &ignored);
        unit->copy.landmarks.count = landmarks;
        return ok;
    default:
        return emit_indirect(unit, insn, at);
    }
}

/* ---- Blocks ---- */

typedef ARRAY(struct x86_examined) block;

static bool are_flags_dead(const struct unit *unit, uint64_t address)
{
    struct x86_examined insn;

    for (unsigned i = 0; i < FLAGS_LOOKAHEAD && examine(unit, address, &insn); i++) {
        enum x86_kind kind = insn.instruction.kind;
        if (insn.sets_all_flags)
            return true;
        if (insn.reads_flags || (kind != X86_PLAIN && kind != X86_JUMP && kind != X86_CALL))
            return false;
        address = kind == X86_PLAIN ? end_of(&insn) : insn.instruction.target;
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
    const struct x86_examined *last = &insns->items[insns->count - 1];
    enum x86_kind kind = last->instruction.kind;
    bool falls_on = kind == X86_PLAIN || kind == X86_SYSCALL || kind == X86_HALT, ok = true;
    size_t dead_at = ends_calls(site) ? insns->count : place_for_count(unit, insns);
    size_t count_at = dead_at < insns->count ? dead_at : 0;

    for (size_t i = 0; i < insns->count; i++) {
        uint64_t address = insns->items[i].instruction.address;
        if (i == count_at)
            emit_count(&unit->copy, (unsigned)insns->count, !falls_on, i == dead_at);
        if (i == 0 && ends_calls(site)) {
            emit_probes(unit, site, PROBE_BEFORE, true);
            leave_if_closed(unit, address, true);
        }
        struct x86_landmark at = {
            .source = address,
            .origin = address,
            .stage = X86_TRANSLATED,
            .instructions_ahead = (int16_t)((i >= count_at ? insns->count : 0) - i),
            .branches_ahead = (int8_t)(i >= count_at && !falls_on),
            .has_fired = i == 0 && site,
        };
        ok &= emit_instruction(unit, &insns->items[i], at, next);
    }
    if (falls_on && !has_probes_at(site_at(unit, last->instruction.address), PROBE_AFTER))
        mark_between_blocks(unit, last->instruction.address, end_of(last));
    if (falls_on)
        emit_edge(unit, last, PROBE_AFTER, end_of(last), next);
    return ok;
}

static void join_chain(struct unit *unit, uint64_t address)
{
    uint64_t entry = here(&unit->copy);

    emit_entry(&unit->copy, address, table_chain(unit->state, address));
    table_set_chain(unit->state, address, entry);
    array_push(&unit->entries, address);
}

static bool emit_block(struct unit *unit, uint64_t address, uint64_t next)
{
    const struct site *site = site_at(unit, address);
    struct translation *made = must_alloc(1, sizeof *made);
    struct x86_examined insn;
    block insns = {0};

    for (bool more = examine(unit, address, &insn); more;) {
        array_push(&insns, insn);
        more = !ends_block(unit, &insn, insns.count) && examine(unit, end_of(&insn), &insn);
    }
    /* One that has a probe is entered through that, which is in the chain already. */
    if (map_get(&unit->is_return_address, address) && !map_get(&unit->state->returns, address))
        join_chain(unit, address);
    made->start = here(&unit->copy);
    map_put(&unit->state->blocks, address, made);
    mark_between_blocks(unit, address, address);
    if (needs_tracer(site))
        add_door(unit, TRAPDOOR_HOOK, address, 0);
    emit_probes(unit, site, PROBE_BEFORE, false);
    made->past_probes = here(&unit->copy);
    if (site && site->probes.count && !ends_calls(site) && !has_probes_at(site, PROBE_AFTER) &&
        !has_probes_at(site, PROBE_TAKEN))
        leave_if_closed(unit, address, true);
    if (!insns.count)
        add_door(unit, TRAPDOOR_REFUSAL, address, 0);

    bool ok = !insns.count || emit_body(unit, &insns, site, next);
    array_free(&insns);
    return ok;
}

/* ---- Units ---- */

static void resolve_links(struct unit *unit)
{
    array_each (link, &unit->links) {
        const struct translation *target = map_get(&unit->state->blocks, link->target);
        if (target && emit_aim(&unit->copy, link->field, target->start))
            continue;
        emit_aim(&unit->copy, link->field, here(&unit->copy));
        mark_between_blocks(unit, link->target, link->target);
        add_door(unit, TRAPDOOR_LINK, link->target, link->field);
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

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Room costs only addresses, and what is not used is left for the next unit. */
static size_t room_needed(const struct unit *unit)
{
    enum { A_BLOCK = 320, A_BYTE = 8 };
    size_t bytes = unit->function.end - unit->function.start, room = bytes * A_BYTE;

    array_each (start, &unit->starts) {
        room += A_BLOCK;
        if (site_at(unit, *start))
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
    if (image_extent_at(unit.module->image, address - bias, &unit.function))
        unit.function =
            (struct address_range){unit.function.start + bias, unit.function.end + bias};
    if (!is_inside(&unit, address))
        unit.function = (struct address_range){address, address + UNKNOWN_FUNCTION_REACH};
    find_blocks(&unit, address);
    array_sort(&unit.starts, compare_addresses);

    bool ok = space_room_for_stub(unit.program->space, &via->tracee, unit.module,
                                  room_needed(&unit), &unit.copy.address, err);
    for (size_t i = 0; ok && i < unit.starts.count; i++)
        ok = emit_block(&unit, unit.starts.items[i],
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
    struct unit unit = unit_begin(via, module ? module : &space->modules.items[0]);

    if (!space_room_for_stub(unit.program->space, &via->tracee, unit.module, ROOM,
                             &unit.copy.address, err))
        return false;
    *start = unit.copy.address;
    if (is_entry)
        join_chain(&unit, address);
    if (step) {
        step_list steps = {0};
        array_push(&steps, *step);
        patch_emit_steps(&unit.copy, address, &steps);
        array_free(&steps);
        uint64_t field = emit_if_closed(&unit.copy);
        x86_emit_jump(&unit.copy, address);
        emit_end_closed(&unit.copy, field);
    }
    link_to(&unit, X86_NO_CONDITION, address);
    return unit_end(&unit, true, err);
}
