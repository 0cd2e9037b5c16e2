/* The registers of a frame, and ways to its caller's that need no unwind table. */
#pragma once

#include "asm/elf.h"
#include "asm/registers.h"
#include "base/cursor.h"

enum { UNWIND_PC = ARCH_RETURN_COLUMN, UNWIND_REGISTERS };

struct frame_registers {
    uint64_t of[UNWIND_REGISTERS];
    uint32_t known; /* a bit for each */
};

/* A copy of a thread's stack. */
struct stack_copy {
    uint64_t start;
    size_t size;
    const uint8_t *bytes;
};

static inline bool stack_copy_word(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
    if (stack->size < sizeof *word || address - stack->start > stack->size - sizeof *word)
        return false;
    memcpy(word, stack->bytes + (address - stack->start), sizeof *word);
    return true;
}

/* How far the stack pointer and the frame pointer are below the frame address. */
struct stack_depths {
    int32_t sp, fp;
};

/* Each changes the registers to the caller's, or returns false. A depth of 0 is not known. */
bool arch_unwind_by_frame_pointer(const struct stack_copy *stack,
                                  struct frame_registers *registers);
bool arch_unwind_by_depths(struct stack_depths depths, const struct stack_copy *stack,
                           struct frame_registers *registers);

/* For perf's sample_regs_user: every general register and the PC, or the PC alone. */
uint64_t arch_sample_mask(bool only_pc);
struct frame_registers arch_read_sampled_registers(struct cursor *sample, uint64_t mask);
