/* The module's one way into Zydis. */
#ifndef FNSTAT_ARCH_X86_ZYDIS_H
#define FNSTAT_ARCH_X86_ZYDIS_H

#include "arch/emit.h"
#include "binary/flow.h"

#include <Zydis/Zydis.h>

enum { MODRM_REG = 0x38 };

struct decoded {
    struct instruction brief;
    ZydisDecodedInstruction detail;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool decode_without_operands(const uint8_t *code, size_t size, uint64_t address,
                             struct instruction *brief, ZydisDecodedInstruction *detail);
/* About twice as slow as arch_decode. */
bool decode_with_operands(const uint8_t *code, size_t size, uint64_t address, struct decoded *out);

/* Appends `modrm` and what follows that byte in the instruction, keeping a rip-relative operand on
 * its target. False if that is out of reach. */
bool copy_operands(struct code_buffer *copy, const uint8_t *code, const struct decoded *insn,
                   uint8_t modrm);

/* The general register that `name` is, or is a part of; ARCH_REGISTER_COUNT for any other. */
enum arch_register register_of(ZydisRegister name);

#endif
