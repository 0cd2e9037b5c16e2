/* System calls, as a stopped thread's registers show them. */
#pragma once

#include "asm/registers.h"

#include <stdbool.h>

struct system_call {
    uint64_t number, args[6];
};

/* The one that the thread is in or is leaving. Its number is NO_SYSTEM_CALL if there is none. */
struct system_call system_call_current(const cpu_registers *regs);
void system_call_set_current(cpu_registers *regs, struct system_call call);
/* The one that a system call instruction would make now. */
struct system_call system_call_next(const cpu_registers *regs);
void system_call_set_next(cpu_registers *regs, struct system_call call);
/* The one that libc's syscall() will make, at its first instruction. The last argument is 0. */
struct system_call system_call_of_wrapper(const cpu_registers *regs);
enum arch_register system_call_register(unsigned argument);

/* The thread is leaving a native 64-bit call, and has not since been pointed at a handler. */
bool system_call_is_returning(const cpu_registers *regs);
/* It was in a call that the kernel will start again, unless a handler says otherwise. */
bool system_call_may_restart(const cpu_registers *regs);
/* Sets such a call up to run again, as the kernel would have. False if there is none. */
bool system_call_restart_now(cpu_registers *regs);
/* Makes the call that it is leaving start again, unless a handler runs. */
void system_call_restart_unless_handled(cpu_registers *regs);
