/* Writing instructions byte by byte. */
#pragma once

#include "arch/emit.h"

#include <string.h>

/* Appends a string literal, without its NUL. */
#define X86_EMIT(copy, text) code_emit(copy, text, sizeof(text) - 1)

/* Appends an opcode, which has no NUL, and 32 bits. Returns their address. */
static inline uint64_t emit_with(struct code_buffer *copy, const char *opcode, uint64_t operand)
{
    code_emit(copy, opcode, strlen(opcode));
    code_emit(copy, &operand, sizeof(uint32_t));
    return code_here(copy) - sizeof(uint32_t);
}
