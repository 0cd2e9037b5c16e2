/* Finding a function's basic blocks, and decoding them. A site always starts one. */
#include "translator.h"

#include <stdlib.h>

enum { LONGEST_BLOCK = 1000, FLAGS_LOOKAHEAD = 12 };

bool decode_instruction(const struct translator *tr, uint64_t address,
                        struct examined_instruction *out)
{
    size_t size = 0;
    const uint8_t *code = module_bytes(tr->module, address, &size);

    return code && arch_examine(code, size, address, out) && !out->is_untranslatable;
}

const struct site *decode_site(const struct translator *tr, uint64_t address)
{
    const struct site *site = program_site(tr->program, address);

    return site && (site->probes.count || site_is_stack_jump(site) || needs_tracer(site)) ? site
                                                                                          : NULL;
}

static bool is_start(const struct translator *tr, uint64_t address)
{
    return map_get(&tr->is_start, address) || cache_block(tr->cache, address - tr->module->bias);
}

static void add_start(struct translator *tr, uint64_t address)
{
    if (!range_holds(tr->function, address) || is_start(tr, address))
        return;
    map_put(&tr->is_start, address, tr);
    array_push(&tr->starts, address);
}

static bool ends_block(const struct translator *tr, const struct examined_instruction *insn)
{
    uint64_t next = end_of(insn);

    return insn->instruction.kind != INSN_PLAIN || tr->block.insns.count == LONGEST_BLOCK ||
           is_start(tr, next) || decode_site(tr, next) || !range_holds(tr->function, next) ||
           has_probes_at(decode_site(tr, insn->instruction.address), PROBE_AFTER);
}

/* Fills in the block's instructions and returns the last, or NULL if one that cannot be translated
 * has cut it short. */
static const struct examined_instruction *decode_run(struct translator *tr, uint64_t address)
{
    struct examined_instruction insn;

    for (tr->block.insns.count = 0; decode_instruction(tr, address, &insn);
         address = end_of(&insn)) {
        array_push(&tr->block.insns, insn);
        if (ends_block(tr, &insn))
            return &tr->block.insns.items[tr->block.insns.count - 1];
    }
    return NULL;
}

void decode_function(struct translator *tr, uint64_t first)
{
    add_start(tr, first);
    map_put(&tr->has_entry, first, tr); /* an indirect jump may well have led here */
    for (size_t i = 0; i < tr->starts.count; i++) {
        const struct examined_instruction *last = decode_run(tr, tr->starts.items[i]);
        if (!last)
            continue;

        enum instruction_kind kind = last->instruction.kind;
        if (kind == INSN_JUMP || kind == INSN_BRANCH)
            add_start(tr, last->instruction.target);
        if (instruction_is_call(&last->instruction))
            map_put(&tr->has_entry, end_of(last), tr);
        if (kind != INSN_JUMP && kind != INSN_JUMP_INDIRECT && kind != INSN_RETURN)
            add_start(tr, end_of(last));
    }
    array_sort(&tr->starts, compare_addresses);
}

static bool are_flags_dead(const struct translator *tr, uint64_t address)
{
    struct examined_instruction insn;

    for (unsigned i = 0; i < FLAGS_LOOKAHEAD && decode_instruction(tr, address, &insn); i++) {
        enum instruction_kind kind = insn.instruction.kind;
        if (insn.sets_all_flags)
            return true;
        if (insn.reads_flags || (kind != INSN_PLAIN && kind != INSN_JUMP && kind != INSN_CALL))
            return false;
        address = kind == INSN_PLAIN ? end_of(&insn) : insn.instruction.target;
    }
    return false;
}

void decode_block(struct translator *tr, uint64_t address)
{
    struct basic_block *block = &tr->block;

    decode_run(tr, address);
    block->origin = address - tr->module->bias;
    block->number = (uint32_t)tr->cache->blocks.count;
    block->ends_call = ends_calls(decode_site(tr, address));
    if (!block->insns.count)
        return;

    const struct instruction *last = &block->insns.items[block->insns.count - 1].instruction;
    size_t at = 0;
    while (at < block->insns.count && !block->insns.items[at].sets_all_flags)
        at++;
    block->flags_dead_at = at - (at == block->insns.count && are_flags_dead(tr, last->address));
    block->ends_in_branch =
        last->kind != INSN_PLAIN && last->kind != INSN_SYSCALL && last->kind != INSN_HALT;
}
