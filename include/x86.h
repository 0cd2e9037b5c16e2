/* x86-64 machine code: decoding an instruction, moving it, and a function's control flow. */
#ifndef FNSTAT_X86_H
#define FNSTAT_X86_H

#include "base.h"

enum { X86_LONGEST = 15 };

/* Numbered as DWARF numbers them. */
enum x86_register {
    X86_RAX,
    X86_RDX,
    X86_RCX,
    X86_RBX,
    X86_RSI,
    X86_RDI,
    X86_RBP,
    X86_RSP,
    X86_R8,
    X86_R9,
    X86_R10,
    X86_R11,
    X86_R12,
    X86_R13,
    X86_R14,
    X86_R15,
    X86_REGISTER_COUNT,
};

/* A value that can be worked out from the registers: base + offset, or the word stored there. */
struct x86_value {
    enum x86_register base;
    int32_t offset;
    bool in_memory;
};

/* Where control goes after an instruction. */
enum x86_kind {
    X86_PLAIN,
    X86_SYSCALL,
    X86_JUMP,
    X86_BRANCH, /* conditional: jcc, loop, jrcxz, xbegin */
    X86_CALL,
    X86_JUMP_INDIRECT,
    X86_CALL_INDIRECT,
    X86_RETURN,
    X86_HALT, /* ud2, hlt, int3: it raises a signal */
};

struct x86_instruction {
    uint64_t address;
    uint64_t target; /* of a direct jump, branch or call */
    enum x86_kind kind;
    uint8_t length;
    bool is_padding; /* any nop, or int3 */
};

/* False if no valid instruction starts at `code`. */
bool x86_decode(const uint8_t *code, size_t size, uint64_t address, struct x86_instruction *out);

#endif
