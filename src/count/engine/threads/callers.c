/* Whether a stack pointer is that of one of a thread's callers, by the unwind tables.
 *
 * Addresses alone cannot tell: fibers' stacks lie side by side, or even within a caller's frame. */
#include "count/engine/private.h"

#include <stdlib.h>

enum {
    MOST_FRAMES = 1 << 20,
    SAVED_BYTES = 512, /* that hold a frame's saved registers, or a signal's */
    ALL_KNOWN = (1U << UNWIND_REGISTERS) - 1,
};

/* A function saves registers just below its frame address, and a signal just above the stack
 * pointer. */
static uint64_t place_of_saved(const struct space *space, struct image *image, uint64_t address,
                               const struct frame_registers *registers)
{
    struct value_location rule;
    struct error ignored;

    if (!image_frame_at(image, address, &rule))
        return 0;

    uint64_t frame = registers->of[rule.base] + (uint64_t)(int64_t)rule.offset;
    if (rule.in_memory && !space_read(space, frame, &frame, sizeof frame, &ignored))
        return 0;
    return frame - SAVED_BYTES;
}

/* makecontext gives a fiber a function's first instruction to return to, which follows no call. */
static bool is_made_up(struct image *image, uint64_t return_address)
{
    struct value_location ignored;

    return image_frame_at(image, return_address, &ignored);
}

/* `is_return_address` is about the PC, before and after. */
static enum unwound step_out(const struct space *space, struct frame_registers *registers,
                             bool *is_return_address)
{
    uint64_t pc = registers->of[UNWIND_PC] - *is_return_address, sp = registers->of[ARCH_SP];
    const struct module *module = space_module_at(space, pc);
    struct unwinding *unwinding =
        module ? image_unwinding_at(module->image, pc - module->bias) : NULL;
    uint8_t saved[SAVED_BYTES];
    struct error ignored; /* then the callers are not known */

    if (!unwinding)
        return !registers->of[UNWIND_PC] || (module && *is_return_address &&
                                             is_made_up(module->image, pc + 1 - module->bias))
                   ? UNWOUND_TO_END
                   : UNWOUND_NOWHERE;

    bool is_signal = unwinding_is_of_signal(unwinding);
    struct stack_copy stack = {
        is_signal ? sp : place_of_saved(space, module->image, pc - module->bias, registers),
        sizeof saved, saved};
    enum unwound unwound = space_read(space, stack.start, saved, sizeof saved, &ignored)
                               ? unwinding_apply(unwinding, &stack, registers)
                               : UNWOUND_NOWHERE;
    *is_return_address = !is_signal;
    free(unwinding);
    return unwound == UNWOUND_TO_CALLER && !is_signal && registers->of[ARCH_SP] <= sp
               ? UNWOUND_NOWHERE
               : unwound;
}

enum caller_search callers_search(const struct space *space, const cpu_registers *regs, uint64_t pc,
                                  uint64_t sp, uint64_t slack)
{
    struct frame_registers frame = {.of[UNWIND_PC] = pc, .known = ALL_KNOWN};
    bool is_return_address = !pc;
    struct error ignored;

    for (enum arch_register name = 0; name < ARCH_REGISTER_COUNT; name++)
        frame.of[name] = regs_get(regs, name);
    if (!pc && !space_read(space, frame.of[ARCH_SP], &frame.of[UNWIND_PC], sizeof pc, &ignored))
        return CALLER_UNKNOWN;
    frame.of[ARCH_SP] += pc ? 0 : sizeof pc;

    for (unsigned count = 0; sp - frame.of[ARCH_SP] > slack; count++) {
        uint64_t below = frame.of[ARCH_SP];
        enum unwound unwound =
            count < MOST_FRAMES ? step_out(space, &frame, &is_return_address) : UNWOUND_NOWHERE;
        if (unwound == UNWOUND_NOWHERE)
            return CALLER_UNKNOWN;
        if (unwound == UNWOUND_TO_END)
            return sp < below ? CALLER_PASSED : CALLER_ABSENT;
        if (is_return_address && below < sp && sp < frame.of[ARCH_SP])
            return CALLER_PASSED;
    }
    return CALLER_FOUND;
}
