/* Writing a basic block's translation: its probes, the tool's code, its instructions, and the edges
 * out of it. `next` is the block that will be written next, or 0. */
#include "arch/inferior_call.h"
#include "translator.h"

#include <stdlib.h>
#include <sys/syscall.h>

/* ---- The PC map, links and exits ---- */

static void mark(struct translator *tr, struct pc_map_entry pc_entry)
{
    pc_entry.at = code_here(&tr->copy);
    if (tr->copy.pc_map.count && tr->copy.pc_map.items[tr->copy.pc_map.count - 1].at == pc_entry.at)
        tr->copy.pc_map.count--;
    array_push(&tr->copy.pc_map, pc_entry);
}

static void mark_between_blocks(struct translator *tr, uint64_t source, uint64_t origin)
{
    mark(tr, (struct pc_map_entry){.source = source, .origin = origin, .stage = STAGE_TRANSLATED});
}

static void add_exit(struct translator *tr, struct exit_stub stub)
{
    stub = (struct exit_stub){stub.at - tr->shift, stub.origin - tr->module->bias,
                              stub.field - tr->shift, stub.kind};
    array_push(&tr->cache->exits, stub);
    if (stub.kind == EXIT_LINK)
        cache_link(tr->cache, &stub);
}

static void emit_exit(struct translator *tr, enum exit_kind kind, uint64_t origin)
{
    uint64_t at = arch_emit_exit_stub(&tr->copy, false);

    add_exit(tr, (struct exit_stub){at, origin, code_here(&tr->copy), kind});
}

void emit_link(struct translator *tr, int condition, uint64_t target, bool is_fallen_into)
{
    array_push(&tr->links, {arch_emit_link(&tr->copy, condition), target, is_fallen_into});
}

/* The way back to native code. The middle of a window is no place to land, so the instructions are
 * copied up to the next jump, whose target cannot be there. */
static void emit_go_native(struct translator *tr, uint64_t address, bool is_past_probes)
{
    struct examined_instruction insn;
    struct instruction moved;
    struct error ignored; /* what cannot be moved is in no window either */

    for (;; address = end_of(&insn), is_past_probes = false) {
        const struct site *site = is_past_probes ? NULL : program_site(tr->program, address);
        if (may_open_at(site)) {
            arch_emit_target(&tr->copy, address);
            arch_emit_lookup(&tr->copy, 0);
            return;
        }
        size_t bytes = tr->copy.bytes.count, pc_map = tr->copy.pc_map.count;
        size_t relocations = tr->copy.relocations.count;
        if ((site && site->hook && site->hook != HOOK_STACK_JUMP) ||
            !decode_instruction(tr, address, &insn) ||
            (!is_past_probes &&
             (insn.instruction.kind == INSN_SYSCALL || insn.instruction.kind == INSN_HALT)) ||
            !arch_move(&tr->copy, insn.code, insn.instruction.length, address, NULL, &moved,
                       &ignored)) {
            tr->copy.bytes.count = bytes;
            tr->copy.pc_map.count = pc_map;
            tr->copy.relocations.count = relocations;
            arch_emit_jump(&tr->copy, address);
            return;
        }
        if (moved.kind != INSN_PLAIN && moved.kind != INSN_BRANCH) {
            arch_jump_back(&tr->copy, &moved);
            return;
        }
    }
}

/* Only a jump within this code is sure to reach its target, wherever it is loaded. */
void emit_link_exits(struct translator *tr)
{
    array_each (link, &tr->links) {
        const struct translated_block *target =
            cache_block(tr->cache, link->target - tr->module->bias);
        bool is_own = target && target->start >= code_here(&tr->cache->code);
        arch_aim(&tr->copy, link->field, is_own ? target->start + tr->shift : code_here(&tr->copy));
        if (is_own)
            continue;
        mark_between_blocks(tr, link->target, link->target);
        add_exit(tr, (struct exit_stub){arch_emit_exit_stub(&tr->copy, false), link->target,
                                        link->field, EXIT_LINK});
        if (link->is_fallen_into)
            emit_go_native(tr, link->target, false);
        else
            arch_emit_jump(&tr->copy, link->target);
    }
}

/* ---- Probes ---- */

static void emit_leave_if_closed(struct translator *tr, uint64_t address, bool is_past_probes)
{
    uint64_t field = arch_emit_if_zero(&tr->copy, IN_REGION_SLOT);

    emit_go_native(tr, address, is_past_probes);
    arch_emit_end_if(&tr->copy, field);
}

/* What ends a call is applied after the tool's code for the instructions that end it. */
static void emit_probes(struct translator *tr, const struct site *site, enum probe_moment moment,
                        bool those_that_end_calls)
{
    step_list all = {0}, chosen = {0};

    if (site)
        driver_list_steps(tr->program, site, moment, &all);
    array_each (step, &all)
        if ((step->kind == STEP_STACK_JUMP || step->variant == PROBE_RETURN) ==
                those_that_end_calls ||
            moment != PROBE_BEFORE)
            array_push(&chosen, *step);
    if (chosen.count)
        driver_emit_steps(&tr->copy, site->address, &chosen);
    array_free(&all);
}

/* ---- Instructions ---- */

/* Takes or falls through the instruction, and on into the next block if that is where it leads. */
static void emit_edge(struct translator *tr, const struct examined_instruction *from,
                      enum probe_moment moment, uint64_t next)
{
    const struct site *site = decode_site(tr, from->instruction.address);
    uint64_t target = moment == PROBE_TAKEN ? from->instruction.target : end_of(from);

    if (has_probes_on_edges(site)) {
        emit_probes(tr, site, moment, false);
        uint64_t field = arch_emit_if_zero(&tr->copy, IN_REGION_SLOT);
        if (moment == PROBE_TAKEN)
            arch_emit_jump(&tr->copy, target);
        else
            emit_go_native(tr, target, false);
        arch_emit_end_if(&tr->copy, field);
    }
    if (target != next || map_get(&tr->has_entry, next))
        emit_link(tr, ARCH_NO_CONDITION, target, moment == PROBE_AFTER);
}

static void emit_branch(struct translator *tr, const struct examined_instruction *insn,
                        uint64_t next)
{
    if (insn->condition != ARCH_NO_CONDITION &&
        !has_probes_on_edges(decode_site(tr, insn->instruction.address))) {
        emit_link(tr, insn->condition, insn->instruction.target, false);
    } else {
        uint64_t not_taken = arch_emit_open_branch(&tr->copy, insn);
        emit_edge(tr, insn, PROBE_TAKEN, 0);
        arch_aim(&tr->copy, not_taken, code_here(&tr->copy));
    }
    emit_edge(tr, insn, PROBE_AFTER, next);
}

static void emit_call(struct translator *tr, const struct examined_instruction *insn)
{
    uint64_t field = arch_emit_open_push(&tr->copy);

    if (insn->instruction.kind == INSN_CALL)
        emit_edge(tr, insn, PROBE_TAKEN, 0);
    else
        arch_emit_lookup(&tr->copy, 0);
    arch_emit_pushed(&tr->copy, field, end_of(insn));
}

static bool emit_indirect(struct translator *tr, const struct examined_instruction *insn,
                          struct pc_map_entry at)
{
    arch_emit_borrow(&tr->copy);
    at.is_borrowing = true;
    mark(tr, at);
    if (!arch_emit_load_target(&tr->copy, insn))
        return false;
    if (insn->instruction.kind != INSN_CALL_INDIRECT) {
        arch_emit_lookup(&tr->copy, 0);
        return true;
    }
    mark(tr, at);
    emit_call(tr, insn);
    return true;
}

static void emit_system_call(struct translator *tr, const struct examined_instruction *insn,
                             struct pc_map_entry at)
{
    /* Those that the dispatcher, or the tracking of signals, must see. */
    static const uint32_t followed[] = {
        SYS_rt_sigreturn,  SYS_rt_sigprocmask, SYS_rt_sigaction, SYS_mprotect,
        SYS_pkey_mprotect, SYS_mmap,           SYS_mremap,       SYS_clone,
        SYS_clone3,        SYS_ptrace,         SYS_fork};
    uint64_t unfollowed = arch_emit_system_call_check(&tr->copy, followed, COUNT_OF(followed));
    uint64_t breakpoint = arch_emit_exit_stub(&tr->copy, true);

    emit_go_native(tr, at.origin, true);
    arch_aim(&tr->copy, unfollowed, code_here(&tr->copy));
    add_exit(tr, (struct exit_stub){breakpoint, at.origin, code_here(&tr->copy), EXIT_SYSCALL});
    mark(tr, at);
    code_emit(&tr->copy, arch_system_call_code.bytes, arch_system_call_code.size);
    mark_between_blocks(tr, at.source, end_of(insn));
    arch_emit_after_system_call(&tr->copy, end_of(insn));
}

static bool emit_instruction(struct translator *tr, const struct examined_instruction *insn,
                             struct pc_map_entry at, uint64_t next)
{
    struct instruction moved;
    struct error ignored;

    mark(tr, at);

    size_t pc_map = tr->copy.pc_map.count;
    switch (insn->instruction.kind) {
    case INSN_JUMP:
        emit_edge(tr, insn, PROBE_TAKEN, 0);
        return true;
    case INSN_BRANCH:
        emit_branch(tr, insn, next);
        return true;
    case INSN_CALL:
        emit_call(tr, insn);
        return true;
    case INSN_SYSCALL:
        emit_system_call(tr, insn, at);
        return true;
    case INSN_PLAIN:
    case INSN_HALT: {
        bool ok = arch_move(&tr->copy, insn->code, insn->instruction.length, at.source, NULL,
                            &moved, &ignored);
        tr->copy.pc_map.count = pc_map;
        return ok;
    }
    default:
        return emit_indirect(tr, insn, at);
    }
}

/* ---- Blocks ---- */

static bool emit_body(struct translator *tr, const struct site *site, uint64_t next)
{
    const struct basic_block *block = &tr->block;
    const struct examined_instruction *last = &block->insns.items[block->insns.count - 1];

    for (size_t i = 0; i < block->insns.count; i++) {
        uint64_t address = block->insns.items[i].instruction.address;
        struct pc_map_entry at = {.source = address,
                                  .origin = address,
                                  .stage = STAGE_TRANSLATED,
                                  .has_fired = i == 0 && site};
        tr->tool->instrument(&tr->copy, block, i, &at);
        if (i == 0 && block->ends_call) {
            emit_probes(tr, site, PROBE_BEFORE, true);
            emit_leave_if_closed(tr, address, true);
        }
        if (!emit_instruction(tr, &block->insns.items[i], at, next))
            return false;
    }
    if (block->ends_in_branch)
        return true;
    if (!has_probes_at(decode_site(tr, last->instruction.address), PROBE_AFTER))
        mark_between_blocks(tr, last->instruction.address, end_of(last));
    emit_edge(tr, last, PROBE_AFTER, next);
    return true;
}

bool emit_block(struct translator *tr, uint64_t next)
{
    const struct basic_block *block = &tr->block;
    uint64_t address = tr->module->bias + block->origin;
    const struct site *site = decode_site(tr, address);

    if (map_get(&tr->has_entry, address))
        arch_emit_lookup_entry(&tr->copy, address, 0);

    uint64_t start = code_here(&tr->copy);
    mark_between_blocks(tr, address, address);
    if (needs_tracer(site))
        emit_exit(tr, EXIT_HOOK, address);
    emit_probes(tr, site, PROBE_BEFORE, false);
    array_push(&tr->cache->blocks,
               {block->origin, start - tr->shift, code_here(&tr->copy) - tr->shift});
    map_put_index(&tr->cache->block_numbers, block->origin, block->number);
    if (site && site->probes.count && !block->ends_call && !has_probes_on_edges(site))
        emit_leave_if_closed(tr, address, true);
    if (block->insns.count)
        return emit_body(tr, site, next);
    emit_exit(tr, EXIT_UNTRANSLATABLE, address);
    arch_emit_jump(&tr->copy, address);
    return true;
}
