/* Decoding instructions, and finding particular ones. */
#pragma once

#include "asm/elf.h"
#include "asm/registers.h"
#include "asm/sizes.h"
#include "base/base.h"

/* A value that can be worked out from the registers: base + offset, or the word stored there. */
struct value_location {
    enum arch_register base;
    int32_t offset;
    bool in_memory;
};

/* Whether a frame address is as at a function's entry. */
static inline bool arch_frame_is_popped(struct value_location frame)
{
    return frame.base == ARCH_SP && frame.offset == ARCH_CALL_PUSHES && !frame.in_memory;
}

/* Where control goes after an instruction. */
enum instruction_kind {
    INSN_PLAIN,
    INSN_SYSCALL,
    INSN_JUMP,
    INSN_BRANCH, /* conditional */
    INSN_CALL,
    INSN_JUMP_INDIRECT,
    INSN_CALL_INDIRECT,
    INSN_RETURN,
    INSN_HALT, /* it raises a signal */
};

struct instruction {
    uint64_t address;
    uint64_t target; /* of a direct jump, branch or call */
    enum instruction_kind kind;
    uint8_t length;
    bool is_padding; /* any nop, or a breakpoint */
};

static inline bool instruction_is_call(const struct instruction *insn)
{
    return insn->kind == INSN_CALL || insn->kind == INSN_CALL_INDIRECT;
}

/* False if no valid instruction starts at `code`. */
bool arch_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *out);

/* ---- Finding particular instructions in one function ---- */

struct found_instruction {
    uint64_t address;
    int64_t number; /* of a system call */
    /* The new stack pointer. A base of ARCH_REGISTER_COUNT stands for `address`. */
    struct value_location value;
    bool saves_sp;      /* the old one is kept, so control may come back */
    bool loads_context; /* nearly all callee-saved registers are loaded around it */
};
typedef ARRAY(struct found_instruction) found_instructions;

/* Where the indirect jump at `code` gets its target: `value`, or else the word at `slot`. A
 * mark for indirect branches before it is passed over, as in a PLT. False for any other
 * instruction, or an indexed operand. */
bool arch_find_jump_operand(const uint8_t *code, size_t size, uint64_t address,
                            struct value_location *value, uint64_t *slot);
enum { ARCH_FIRST_ARGUMENT = INT32_MIN };

/* Each system call whose number was loaded as a constant earlier in the code, or from the code's
 * first argument. */
void arch_find_system_calls(const uint8_t *code, size_t size, uint64_t address,
                            found_instructions *out);
/* Each load of the stack pointer, other than an epilogue's. */
void arch_find_stack_switches(const uint8_t *code, size_t size, uint64_t address,
                              found_instructions *out);
/* Whether nothing reads the scratch register's present value, from `pc` until the function returns.
 * False where that cannot be shown. */
bool arch_register_is_dead(const uint8_t *code, size_t size, uint64_t address, uint64_t pc,
                           enum arch_register name);
/* The offset of the next bytes that may be a load of the stack pointer which control leaves the
 * function with, or `size`. */
size_t arch_search_stack_jump(const uint8_t *code, size_t size);
/* Each such load in one function: a longjmp or a switch of fibers, in assembly or inline. */
void arch_find_stack_jumps(const uint8_t *code, size_t size, uint64_t address,
                           found_instructions *out);
