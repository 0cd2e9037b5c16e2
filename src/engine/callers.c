/* Whether a stack pointer is that of one of a thread's callers, by the unwind tables.
 *
 * Addresses alone cannot tell: fibers' stacks lie side by side, or even within a caller's frame. */
#include "private.h"

#include <stdlib.h>

enum {
    MOST_FRAMES = 1 << 20,
    SAVED_BYTES = 512, /* that hold a frame's saved registers, or a signal's */
    ALL_KNOWN = (1U << UNWIND_REGISTERS) - 1,
};

/* A function saves registers just below its frame address, and a signal just above rsp. */
static uint64_t place_of_saved(const struct space *space, struct image *image, uint64_t address,
                               const struct frame_registers *registers)
{
    struct x86_value rule;
    struct error ignored;

    if (!image_frame_at(image, address, &rule))
        return 0;

    uint64_t frame = registers->of[rule.base] + (uint64_t)(int64_t)rule.offset;
    if (rule.in_memory && !space_read(space, frame, &frame, sizeof frame, &ignored))
        return 0;
    return frame - SAVED_BYTES;
}

/* `is_return_address` is about the PC, before and after. */
static bool step_out(const struct space *space, struct frame_registers *registers,
                     bool *is_return_address)
{
    uint64_t pc = registers->of[UNWIND_PC] - *is_return_address, sp = registers->of[X86_RSP];
    const struct module *module = space_module_at(space, pc);
    struct unwinding *unwinding =
        module ? image_unwinding_at(module->image, pc - module->bias) : NULL;
    uint8_t saved[SAVED_BYTES];
    struct error ignored; /* then the callers are not known */

    if (!unwinding)
        return false;

    bool is_signal = unwinding_is_of_signal(unwinding);
    struct stack_copy stack = {
        is_signal ? sp : place_of_saved(space, module->image, pc - module->bias, registers),
        sizeof saved, saved};
    bool has_caller = space_read(space, stack.start, saved, sizeof saved, &ignored) &&
                      unwinding_apply(unwinding, &stack, registers) == UNWOUND_TO_CALLER &&
                      (is_signal || registers->of[X86_RSP] > sp);
    *is_return_address = !is_signal;
    free(unwinding);
    return has_caller;
}

bool callers_include(const struct space *space, const uint64_t registers[X86_REGISTER_COUNT],
                     uint64_t sp)
{
    struct frame_registers frame = {.known = ALL_KNOWN};
    bool is_return_address = true;
    struct error ignored;

    for (enum x86_register name = 0; name < X86_REGISTER_COUNT; name++)
        frame.of[name] = registers[name];
    if (!space_read(space, frame.of[X86_RSP], &frame.of[UNWIND_PC], sizeof(uint64_t), &ignored))
        return false;
    frame.of[X86_RSP] += sizeof(uint64_t);

    /* A caller may have pushed arguments since its context was saved. */
    for (unsigned count = 0; sp - frame.of[X86_RSP] >= LEDGER_MOST_POPPED; count++)
        if (count == MOST_FRAMES || !step_out(space, &frame, &is_return_address))
            return false;
    return true;
}
