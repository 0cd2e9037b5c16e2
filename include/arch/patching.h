/* Writing jumps over a program's code, and the instructions that need care there. */
#pragma once

#include "arch/instruction.h"

/* Encodes a jump of ARCH_JUMP_BYTES, or of ARCH_SHORT_JUMP_BYTES. The target must be in reach. */
void arch_encode_jump(uint8_t *code, size_t size, uint64_t address, uint64_t target);
/* Whether these bytes only load a system call's number, and so can be run twice. */
bool arch_loads_call_number(const uint8_t *code, size_t size);
/* Whether the program could tell that this instruction was single-stepped. */
bool arch_sees_stepping(const uint8_t *code, const struct instruction *insn);
