/* One instruction: its length, and where control goes from it. */
#include "zydis.h"

static const ZydisDecoder *decoder(void)
{
    static ZydisDecoder shared;
    static bool ready;

    if (!ready)
        ready = ZYAN_SUCCESS(
            ZydisDecoderInit(&shared, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64));
    return &shared;
}

static enum instruction_kind kind_of(const ZydisDecodedInstruction *detail)
{
    bool direct = detail->raw.imm[0].is_relative;

    switch (detail->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return direct ? INSN_JUMP : INSN_JUMP_INDIRECT;
    case ZYDIS_MNEMONIC_CALL:
        return direct ? INSN_CALL : INSN_CALL_INDIRECT;
    case ZYDIS_MNEMONIC_RET:
        return INSN_RETURN;
    case ZYDIS_MNEMONIC_SYSCALL:
        return INSN_SYSCALL;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
        return INSN_HALT;
    default:
        return direct ? INSN_BRANCH : INSN_PLAIN;
    }
}

static struct instruction brief_of(const ZydisDecodedInstruction *detail, uint64_t address)
{
    struct instruction brief = {
        .address = address,
        .kind = kind_of(detail),
        .length = detail->length,
        .is_padding =
            detail->mnemonic == ZYDIS_MNEMONIC_NOP || detail->mnemonic == ZYDIS_MNEMONIC_INT3,
    };

    if (detail->raw.imm[0].is_relative)
        brief.target = address + detail->length + (uint64_t)detail->raw.imm[0].value.s;
    return brief;
}

bool decode_without_operands(const uint8_t *code, size_t size, uint64_t address,
                             struct instruction *brief, ZydisDecodedInstruction *detail)
{
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder(), NULL, code, size, detail)))
        return false;
    *brief = brief_of(detail, address);
    return true;
}

bool arch_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *out)
{
    ZydisDecodedInstruction detail;

    return decode_without_operands(code, size, address, out, &detail);
}

bool decode_with_operands(const uint8_t *code, size_t size, uint64_t address, struct decoded *out)
{
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(decoder(), code, size, &out->detail, out->operands)))
        return false;
    out->brief = brief_of(&out->detail, address);
    return true;
}

enum arch_register register_of(ZydisRegister name)
{
    static const enum arch_register in_zydis_order[] = {
        X86_RAX, X86_RCX, X86_RDX, X86_RBX, X86_RSP, X86_RBP, X86_RSI, X86_RDI,
        X86_R8,  X86_R9,  X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15,
    };
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
        return ARCH_REGISTER_COUNT;
    return in_zydis_order[whole - ZYDIS_REGISTER_RAX];
}

enum arch_register register_in(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_of(operand->reg.value)
                                                        : ARCH_REGISTER_COUNT;
}

bool fixed_address(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                   uint64_t *address)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.segment == ZYDIS_REGISTER_FS ||
        operand->mem.segment == ZYDIS_REGISTER_GS)
        return false;
    *address = (uint64_t)operand->mem.disp.value;
    if (operand->mem.base == ZYDIS_REGISTER_RIP)
        *address += decoded->brief.address + decoded->brief.length;
    return operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_NONE;
}
