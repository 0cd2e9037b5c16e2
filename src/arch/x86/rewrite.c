/* What a translator needs beyond moving instructions: which flags are in use, and a transfer of
 * control taken apart into its target and its jump. */
#include "zydis.h"

enum { REX_W = 0x48, REX_INDEX_AND_BASE = 0x03, MOV_LOAD = 0x8b };

/* Only those that define every status flag whatever their operands are. */
static bool sets_all_flags(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_COMISS:
    case ZYDIS_MNEMONIC_COMISD:
    case ZYDIS_MNEMONIC_UCOMISS:
    case ZYDIS_MNEMONIC_UCOMISD:
        return true;
    default:
        return false;
    }
}

bool arch_examine(const uint8_t *code, size_t size, uint64_t address,
                  struct examined_instruction *out)
{
    ZydisDecodedInstruction detail;

    if (!decode_without_operands(code, size, address, &out->instruction, &detail))
        return false;
    out->name = ZydisMnemonicGetString(detail.mnemonic);
    out->sets_all_flags = sets_all_flags(detail.mnemonic);
    out->reads_flags = (detail.cpu_flags && detail.cpu_flags->tested) ||
                       detail.mnemonic == ZYDIS_MNEMONIC_PUSHFQ ||
                       detail.mnemonic == ZYDIS_MNEMONIC_PUSHF;
    out->is_foreign =
        detail.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        detail.mnemonic == ZYDIS_MNEMONIC_XBEGIN || detail.mnemonic == ZYDIS_MNEMONIC_IRETQ ||
        detail.mnemonic == ZYDIS_MNEMONIC_IRETD || detail.mnemonic == ZYDIS_MNEMONIC_WRGSBASE ||
        detail.mnemonic == ZYDIS_MNEMONIC_RDGSBASE;
    out->popped = out->instruction.kind == INSN_RETURN ? (uint16_t)detail.raw.imm[0].value.u : 0;
    out->condition = ARCH_NO_CONDITION;
    if (out->instruction.kind == INSN_BRANCH &&
        (detail.opcode & 0xf0) == (detail.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 0x70 : 0x80))
        out->condition = detail.opcode & 0x0f;
    return true;
}

bool arch_load_target(struct code_buffer *copy, const uint8_t *code, size_t size, uint64_t address)
{
    struct decoded insn;

    if (!decode_with_operands(code, size, address, &insn))
        return false;

    const ZydisDecodedInstruction *detail = &insn.detail;
    size_t modrm = detail->raw.modrm.offset;
    uint8_t rex = detail->attributes & ZYDIS_ATTRIB_HAS_REX ? code[detail->raw.rex.offset] : 0;
    uint8_t head[] = {REX_W | (rex & REX_INDEX_AND_BASE), MOV_LOAD};
    for (size_t i = 0; i < detail->raw.prefix_count; i++)
        if (code[i] == 0x64 || code[i] == 0x67) /* fs, and 32-bit addresses */
            code_emit(copy, &code[i], 1);
    code_emit(copy, head, sizeof head);
    return copy_operands(copy, code, &insn, code[modrm] & ~MODRM_REG);
}
