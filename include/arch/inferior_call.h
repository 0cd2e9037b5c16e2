/* The code and the registers with which a stopped thread runs something for the tracer. */
#pragma once

#include "asm/registers.h"

#include <stddef.h>

/* Code that works at any address. */
struct code_snippet {
    const void *bytes;
    size_t size;
};

/* The one instruction. */
extern const struct code_snippet arch_system_call_code;
/* A jump, as at the end of a stub, and then a breakpoint. */
extern const struct code_snippet arch_empty_stub_code;
/* Calls execve with the arguments in their registers, and exits with 126 if that fails. */
extern const struct code_snippet arch_exec_code;
/* A system call that does the rest of another. What follows it adds up their counts and returns as
 * the first would have, from the frame that arch_push_continuation has made. */
extern const struct code_snippet arch_continuation_code;

/* Leaves no system call to restart, and the flags as the ABI has them. */
void arch_prepare_inferior_call(cpu_registers *regs);
/* Where that many bytes can go on the stack, clear of what the running function uses. */
uint64_t arch_stack_scratch(const cpu_registers *regs, size_t size);

/* To be written at `address` in the thread's stack. */
struct stack_words {
    uint64_t address, words[9];
    size_t size; /* in bytes */
};

/* Calls a function with no arguments. It returns with the stack pointer at the end of the words. */
struct stack_words arch_push_call(cpu_registers *regs, uint64_t function, uint64_t return_address);
/* `call` are the registers with which a system call has returned. The continuation starts with the
 * stack pointer at the words. */
struct stack_words arch_push_continuation(const cpu_registers *call);
/* Moves a thread from the continuation's system call, which ends at `end`, to that of `call`. */
void arch_leave_continuation(cpu_registers *regs, uint64_t end, const cpu_registers *call);
