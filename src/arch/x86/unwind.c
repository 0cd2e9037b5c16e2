#include "arch/unwind.h"

#include <asm/perf_regs.h>

enum { WORD = 8 };

bool arch_unwind_by_frame_pointer(const struct stack_copy *stack, struct frame_registers *registers)
{
    uint64_t rbp = registers->of[ARCH_FP];
    struct frame_registers caller = {.of[ARCH_SP] = rbp + 2 * (uint64_t)WORD,
                                     .known = 1U << ARCH_SP | 1U << ARCH_FP | 1U << UNWIND_PC};

    if (!(registers->known & 1U << ARCH_FP) || rbp < registers->of[ARCH_SP] ||
        !stack_copy_word(stack, rbp, &caller.of[ARCH_FP]) ||
        !stack_copy_word(stack, rbp + WORD, &caller.of[UNWIND_PC]))
        return false;
    *registers = caller;
    return true;
}

/* It leaves a function with a frame pointer to that. One that has moved rsp may have saved and
 * changed any register. */
bool arch_unwind_by_depths(struct stack_depths depths, const struct stack_copy *stack,
                           struct frame_registers *registers)
{
    uint64_t frame_address = registers->of[ARCH_SP] + (uint64_t)depths.sp;

    if (!depths.sp || depths.fp == 2 * WORD ||
        !stack_copy_word(stack, frame_address - WORD, &registers->of[UNWIND_PC]))
        return false;
    if (depths.sp != WORD)
        registers->known = 1U << ARCH_SP | 1U << UNWIND_PC;
    registers->of[ARCH_SP] = frame_address;
    return true;
}

uint64_t arch_sample_mask(bool only_pc)
{
    return only_pc ? 1U << PERF_REG_X86_IP : 0xff01ffU;
}

struct frame_registers arch_read_sampled_registers(struct cursor *sample, uint64_t mask)
{
    static const uint8_t names[PERF_REG_X86_64_MAX] = {
        [PERF_REG_X86_AX] = X86_RAX,  [PERF_REG_X86_BX] = X86_RBX,  [PERF_REG_X86_CX] = X86_RCX,
        [PERF_REG_X86_DX] = X86_RDX,  [PERF_REG_X86_SI] = X86_RSI,  [PERF_REG_X86_DI] = X86_RDI,
        [PERF_REG_X86_BP] = ARCH_FP,  [PERF_REG_X86_SP] = ARCH_SP,  [PERF_REG_X86_IP] = UNWIND_PC,
        [PERF_REG_X86_R8] = X86_R8,   [PERF_REG_X86_R9] = X86_R9,   [PERF_REG_X86_R10] = X86_R10,
        [PERF_REG_X86_R11] = X86_R11, [PERF_REG_X86_R12] = X86_R12, [PERF_REG_X86_R13] = X86_R13,
        [PERF_REG_X86_R14] = X86_R14, [PERF_REG_X86_R15] = X86_R15,
    };
    struct frame_registers registers = {0};

    for (size_t bit = 0; bit < COUNT_OF(names); bit++) {
        if (mask >> bit & 1) {
            registers.of[names[bit]] = cursor_unsigned(sample, WORD);
            registers.known |= 1U << names[bit];
        }
    }
    return registers;
}
