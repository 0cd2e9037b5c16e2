/* Whether a register's value is still needed, by following every path from an instruction. */
#include "zydis.h"

enum { MOST_INSTRUCTIONS = 512 };
enum use { UNUSED, READ, OVERWRITTEN };

static enum use use_of(const struct decoded *insn, enum arch_register name)
{
    enum { SMALLEST_WHOLE_WRITE = 32 };
    enum use use = UNUSED;

    for (size_t i = 0; i < insn->detail.operand_count; i++) {
        const ZydisDecodedOperand *operand = &insn->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (register_of(operand->mem.base) == name || register_of(operand->mem.index) == name))
            return READ;
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || register_of(operand->reg.value) != name)
            continue;
        if (operand->actions != ZYDIS_OPERAND_ACTION_WRITE || operand->size < SMALLEST_WHOLE_WRITE)
            return READ;
        use = OVERWRITTEN;
    }
    return use;
}

/* A compiler that knows a callee may keep the register across the call, so the path goes on. */
bool arch_register_is_dead(const uint8_t *code, size_t size, uint64_t address, uint64_t pc,
                           enum arch_register name)
{
    ARRAY(uint64_t) open = {0};
    struct map seen = {0};
    bool is_dead = true;

    array_push(&open, pc);
    while (is_dead && open.count) {
        uint64_t at = open.items[--open.count], offset = at - address;
        struct decoded insn;

        if (map_get(&seen, at))
            continue;
        map_put(&seen, at, &seen);
        is_dead = seen.count <= MOST_INSTRUCTIONS && offset < size &&
                  decode_with_operands(code + offset, size - offset, at, &insn) &&
                  use_of(&insn, name) != READ && insn.brief.kind != INSN_SYSCALL &&
                  insn.brief.kind != INSN_JUMP_INDIRECT;
        if (!is_dead || use_of(&insn, name) == OVERWRITTEN || insn.brief.kind == INSN_RETURN ||
            insn.brief.kind == INSN_HALT)
            continue;
        if (insn.brief.kind == INSN_JUMP || insn.brief.kind == INSN_BRANCH)
            array_push(&open, insn.brief.target);
        if (insn.brief.kind != INSN_JUMP)
            array_push(&open, at + insn.brief.length);
    }
    array_free(&open);
    map_free(&seen);
    return is_dead;
}
