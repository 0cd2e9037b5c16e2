#include "arch/idioms.h"

#include "zydis.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define JUMP_BY_SLOT "\xff\x25" /* jmp *offset(%rip) */

enum { CALL = 0xe8, JUMP = 0xe9, INDIRECT = 0xff, REGISTER_BITS = 7 };

static bool accept(struct cursor *code, const char *bytes)
{
    size_t size = strlen(bytes);

    return code->left >= size && memcmp(code->at, bytes, size) == 0 && cursor_skip(code, size);
}

/* Of an instruction that ends at `end` with its distance. */
static uint64_t target_before(const uint8_t *end, uint64_t address)
{
    int32_t distance;

    memcpy(&distance, end - sizeof distance, sizeof distance);
    return address + (uint64_t)(int64_t)distance;
}

uint64_t arch_slot_of_stub(struct cursor *code)
{
    accept(code, ENDBR64);
    if (accept(code, "\x41\xbb")) /* mov $number, %r11d, as mold writes it */
        cursor_skip(code, sizeof(int32_t));
    accept(code, "\xf2"); /* bnd */
    return accept(code, JUMP_BY_SLOT) && cursor_skip(code, sizeof(int32_t))
               ? target_before(code->at, code->address)
               : 0;
}

uint64_t arch_slot_of_call(struct cursor code)
{
    struct decoded call;
    uint64_t slot = 0;

    return decode_at(code, &call) && fixed_address(&call, &call.operands[0], &slot) ? slot : 0;
}

uint64_t arch_only_jumps_to(struct cursor code)
{
    struct instruction first;

    accept(&code, ENDBR64);
    return arch_decode(code.at, code.left, code.address, &first) && first.kind == INSN_JUMP
               ? first.target
               : 0;
}

uint64_t arch_call_before(const uint8_t *end, uint64_t address)
{
    bool is_call =
        end[-ARCH_CALL_BYTES] == CALL || !memcmp(end - ARCH_GOT_CALL_BYTES, "\xff\x15", 2);

    return is_call ? target_before(end, address) : 0;
}

bool arch_goes_by_got(struct cursor code, size_t length)
{
    enum { MODRM_RIP = 0x05 };

    return length == ARCH_GOT_CALL_BYTES && (code.at[1] & ~MODRM_REG) == MODRM_RIP;
}

bool arch_stores_byte_of_one(struct cursor code, size_t length)
{
    enum { REX = 0x40, REX_BITS = 0x0f, MOVE_BYTE = 0xc6 };

    return length > 2 && code.at[(code.at[0] & ~REX_BITS) == REX] == MOVE_BYTE &&
           code.at[length - 1] == 1;
}

bool arch_pushes_return_address(struct cursor code, size_t length)
{
    enum { PUSH_REGISTER = 0x50 };

    return length == 1 && (*code.at & ~REGISTER_BITS) == PUSH_REGISTER;
}

bool arch_has_optional_prefix(struct cursor code)
{
    return accept(&code, "\xf0"); /* lock */
}

size_t arch_leading_nop(struct cursor code)
{
    return accept(&code, "\x90");
}

enum thunk arch_thunk_named(const char *name)
{
    if (text_starts_with(name, "__x86_indirect_thunk") ||
        text_starts_with(name, "__llvm_retpoline_"))
        return THUNK_INDIRECT;
    return strcmp(name, "__x86_return_thunk") == 0 ? THUNK_RETURN : THUNK_NONE;
}

bool arch_search_stub(struct cursor *code)
{
    const uint8_t *found =
        code->left ? memmem(code->at, code->left, JUMP_BY_SLOT, strlen(JUMP_BY_SLOT)) : NULL;

    return found && cursor_skip(code, (size_t)(found - code->at));
}

/* INSN_PLAIN if there is none. Jumps to another section have 32-bit offsets, as calls do. */
static enum instruction_kind transfer_at(struct cursor code, size_t at)
{
    enum { ESCAPE = 0x0f, BRANCH = 0x80, CONDITION = 0x0f, BY_REGISTER = 0xe0, BY_TABLE = 0x24 };
    const uint8_t *byte = code.at + at;

    if (*byte == INDIRECT && ((byte[1] & ~REGISTER_BITS) == BY_REGISTER || byte[1] == BY_TABLE))
        return INSN_JUMP_INDIRECT;
    if (at + ARCH_CALL_BYTES > code.left)
        return INSN_PLAIN;
    if (*byte == CALL || *byte == JUMP)
        return *byte == CALL ? INSN_CALL : INSN_JUMP;
    return at && byte[-1] == ESCAPE && (*byte & ~CONDITION) == BRANCH ? INSN_BRANCH : INSN_PLAIN;
}

bool arch_search_transfer(struct cursor code, size_t *at, struct instruction *out)
{
    for (size_t i = *at; i + 1 < code.left; i++) {
        enum instruction_kind kind = transfer_at(code, i);
        if (kind == INSN_PLAIN)
            continue;
        *out = (struct instruction){.address = code.address + i, .kind = kind};
        if (kind != INSN_JUMP_INDIRECT)
            out->target =
                target_before(code.at + i + ARCH_CALL_BYTES, out->address + ARCH_CALL_BYTES);
        *at = i + 1;
        return true;
    }
    return false;
}

uint64_t arch_search_reference(struct cursor *code, uint64_t target, bool or_absolute)
{
    for (size_t end = sizeof(int32_t); end <= code->left; end++) {
        uint64_t address = code->address + end;
        if (target_before(code->at + end, address) == target ||
            (or_absolute && (uint32_t)target_before(code->at + end, 0) == target)) {
            cursor_skip(code, end - sizeof(int32_t) + 1);
            return address;
        }
    }
    return 0;
}
