#include "arch/patching.h"

#include <string.h>

enum { JUMP = 0xe9, SHORT_JUMP = 0xeb, LOAD_EAX = 0xb8, PUSHF = 0x9c, POPF = 0x9d };

void arch_encode_jump(uint8_t *code, size_t size, uint64_t address, uint64_t target)
{
    uint64_t distance = target - address - size;

    code[0] = size == ARCH_JUMP_BYTES ? JUMP : SHORT_JUMP;
    memcpy(code + 1, &distance, size - 1);
}

bool arch_loads_call_number(const uint8_t *code, size_t size)
{
    return (size == 1 + sizeof(uint32_t) && *code == LOAD_EAX) ||
           (size == ARCH_SIGRETURN_LOAD_BYTES && memcmp(code, "\x48\xc7\xc0", 3) == 0);
}

/* Stepping sets the trap flag, which pushf would show and popf would keep. */
bool arch_sees_stepping(const uint8_t *code, const struct instruction *insn)
{
    uint8_t opcode = code[insn->length - 1];

    return insn->kind == INSN_PLAIN && insn->length <= 2 && (opcode == PUSHF || opcode == POPF);
}
