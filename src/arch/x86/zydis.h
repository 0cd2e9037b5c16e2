/* The module's one way into Zydis. */
#pragma once

#include "arch/emit.h"
#include "base/cursor.h"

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

static inline bool decode_at(struct cursor code, struct decoded *out)
{
    return decode_with_operands(code.at, code.left, code.address, out);
}

/* Appends `modrm` and what follows that byte in the instruction, keeping a rip-relative operand on
 * its target. False if that is out of reach. */
bool copy_operands(struct code_buffer *copy, const uint8_t *code, const struct decoded *insn,
                   uint8_t modrm);

/* The general register that `name` is, or is a part of; ARCH_REGISTER_COUNT for any other. */
enum arch_register register_of(ZydisRegister name);
/* The same for an operand, which may be of any type. */
enum arch_register register_in(const ZydisDecodedOperand *operand);
/* The address of a memory operand that is relative to rip or to nothing, less any index. */
bool fixed_address(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                   uint64_t *address);
