/* What the instruction at a cursor does to memory and to the stack. */
#pragma once

#include "arch/instruction.h"
#include "arch/unwind.h"

/* In rising order of how firmly a compiler must keep an instruction in its place. */
enum instruction_effect { EFFECT_REGISTERS_ONLY, EFFECT_LOADS, EFFECT_STORES, EFFECT_CALLS_OUT };

struct instruction_traits {
    uint16_t mnemonic;
    bool is_packed; /* it computes on several vector lanes */
    bool addresses_by_fp;
};

enum instruction_effect arch_effect_of(struct cursor code, struct instruction_traits *traits);

enum stack_effect { STACK_UNTOUCHED, STACK_LOWERED, STACK_RED_ZONE /* it may be used */ };

enum stack_effect arch_stack_effect_of(struct cursor code, size_t length);

enum { DEPTH_UNKNOWN = INT32_MIN };

struct stack_depths arch_depths_after(struct cursor code, struct stack_depths before);
