/* Straight-line searches of one function, for the places where a runtime changes a thread's
 * signals or its stack. */
#include "zydis.h"

#include <stdlib.h>

enum { UNKNOWN = -1 };

/* The constant that the instruction moves into its first operand. */
static int64_t constant_moved(const struct decoded *insn, const int64_t *constants)
{
    const ZydisDecodedOperand *source = &insn->operands[1];

    if (insn->detail.mnemonic != ZYDIS_MNEMONIC_MOV)
        return UNKNOWN;
    return source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? source->imm.value.s
                                                        : constants[register_in(source)];
}

static void track_constants(const struct decoded *insn, int64_t *constants)
{
    int64_t moved = constant_moved(insn, constants);

    /* What follows an epilogue is reached from before it, with the registers not yet popped. */
    if (insn->detail.mnemonic == ZYDIS_MNEMONIC_POP)
        return;
    for (unsigned i = 0; i < insn->detail.operand_count; i++)
        if (insn->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            constants[register_in(&insn->operands[i])] = i == 0 ? moved : UNKNOWN;
    constants[ARCH_REGISTER_COUNT] = UNKNOWN;
}

void arch_find_system_calls(const uint8_t *code, size_t size, uint64_t address,
                            found_instructions *out)
{
    int64_t constants[ARCH_REGISTER_COUNT + 1];
    struct decoded insn;

    for (size_t i = 0; i < COUNT_OF(constants); i++)
        constants[i] = i == X86_RDI ? ARCH_FIRST_ARGUMENT : UNKNOWN;
    for (size_t at = 0; decode_with_operands(code + at, size - at, address + at, &insn);
         at += insn.brief.length) {
        if (insn.brief.kind == INSN_SYSCALL && constants[X86_RAX] != UNKNOWN)
            array_push(out, {.address = address + at, .number = constants[X86_RAX]});
        track_constants(&insn, constants);
        if (insn.brief.kind == INSN_SYSCALL)
            constants[X86_RAX] = UNKNOWN;
    }
}

static bool value_of(const ZydisDecodedOperand *operand, struct value_location *value)
{
    *value = (struct value_location){.base = register_in(operand)};
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index == ZYDIS_REGISTER_NONE)
        *value = (struct value_location){register_of(operand->mem.base),
                                         (int32_t)operand->mem.disp.value, true};
    return value->base != ARCH_REGISTER_COUNT && value->base != X86_RBP;
}

void arch_find_stack_switches(const uint8_t *code, size_t size, uint64_t address,
                              found_instructions *out)
{
    struct decoded insn;
    struct value_location value;

    for (size_t at = 0; decode_with_operands(code + at, size - at, address + at, &insn);
         at += insn.brief.length)
        if (insn.detail.mnemonic == ZYDIS_MNEMONIC_MOV &&
            register_in(&insn.operands[0]) == X86_RSP && value_of(&insn.operands[1], &value))
            array_push(out, {.address = address + at, .value = value});
}

bool arch_find_jump_operand(const uint8_t *code, size_t size, uint64_t address,
                            struct value_location *value, uint64_t *slot)
{
    struct decoded insn;

    if (!decode_with_operands(code, size, address, &insn))
        return false;

    size_t skipped = insn.detail.mnemonic == ZYDIS_MNEMONIC_ENDBR64 ? insn.brief.length : 0;
    if ((skipped &&
         !decode_with_operands(code + skipped, size - skipped, address + skipped, &insn)) ||
        insn.brief.kind != INSN_JUMP_INDIRECT)
        return false;

    const ZydisDecodedOperand *operand = &insn.operands[0];
    bool is_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
    if (is_memory &&
        (operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS))
        return false;
    *slot = is_memory && operand->mem.base == ZYDIS_REGISTER_RIP
                ? insn.brief.address + insn.brief.length + (uint64_t)operand->mem.disp.value
                : 0;
    return *slot || value_of(operand, value);
}
