/* The module's one way into Zydis. */
#ifndef FNSTAT_X86_ZYDIS_H
#define FNSTAT_X86_ZYDIS_H

#include "arch/arch.h"

#include <Zydis/Zydis.h>

enum { MODRM_REG = 0x38 };

struct decoded {
    struct x86_instruction brief;
    ZydisDecodedInstruction detail;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool decode_without_operands(const uint8_t *code, size_t size, uint64_t address,
                             struct x86_instruction *brief, ZydisDecodedInstruction *detail);
/* About twice as slow as x86_decode. */
bool decode_with_operands(const uint8_t *code, size_t size, uint64_t address, struct decoded *out);

/* Appends `modrm` and what follows that byte in the instruction, keeping a rip-relative operand on
 * its target. False if that is out of reach. */
bool copy_operands(struct x86_copy *copy, const uint8_t *code, const struct decoded *insn,
                   uint8_t modrm);

/* The general register that `name` is, or is a part of; X86_REGISTER_COUNT for any other. */
enum x86_register register_of(ZydisRegister name);

#endif
