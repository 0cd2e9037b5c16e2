/* The program's instructions, as a translator sees them and takes them apart. */
#include "arch/translate.h"
#include "encoding.h"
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
    out->code = code;
    out->name = ZydisMnemonicGetString(detail.mnemonic);
    out->sets_all_flags = sets_all_flags(detail.mnemonic);
    out->reads_flags = (detail.cpu_flags && detail.cpu_flags->tested) ||
                       detail.mnemonic == ZYDIS_MNEMONIC_PUSHFQ ||
                       detail.mnemonic == ZYDIS_MNEMONIC_PUSHF;
    /* It leaves the flat 64-bit world, starts a transaction, or uses the gs base. */
    out->is_untranslatable =
        detail.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        detail.mnemonic == ZYDIS_MNEMONIC_XBEGIN || detail.mnemonic == ZYDIS_MNEMONIC_IRETQ ||
        detail.mnemonic == ZYDIS_MNEMONIC_IRETD || detail.mnemonic == ZYDIS_MNEMONIC_WRGSBASE ||
        detail.mnemonic == ZYDIS_MNEMONIC_RDGSBASE;
    out->condition = ARCH_NO_CONDITION;
    if (out->instruction.kind == INSN_BRANCH &&
        (detail.opcode & 0xf0) == (detail.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 0x70 : 0x80))
        out->condition = detail.opcode & 0x0f;
    return true;
}

uint64_t arch_emit_open_branch(struct code_buffer *copy, const struct examined_instruction *insn)
{
    /* Taken, its short form skips the jump. loop and jrcxz have no other form. */
    if (insn->condition == ARCH_NO_CONDITION)
        code_emit(copy, insn->code, insn->instruction.length - 1U);
    else
        code_emit(copy, &(uint8_t){(uint8_t)(0x70 | insn->condition)}, 1);
    return emit_with(copy, "\x05\xe9", 0);
}

bool arch_emit_load_target(struct code_buffer *copy, const struct examined_instruction *examined)
{
    const uint8_t *code = examined->code;
    struct decoded insn;

    if (!decode_with_operands(code, examined->instruction.length, examined->instruction.address,
                              &insn))
        return false;
    if (insn.brief.kind == INSN_RETURN) {
        uint32_t popped = (uint16_t)insn.detail.raw.imm[0].value.u;
        X86_EMIT(copy, "\x58"); /* pop %rax */
        if (popped)
            emit_with(copy, "\x48\x8d\xa4\x24", popped); /* lea popped(%rsp),%rsp */
        return true;
    }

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
