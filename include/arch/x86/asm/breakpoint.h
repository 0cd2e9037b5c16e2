/* The breakpoint instruction, and how the kernel reports one. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#define ARCH_BREAKPOINT ((const uint8_t *)"\xcc")
enum { ARCH_BREAKPOINT_BYTES = 1 };

static inline bool arch_is_breakpoint_signal(const siginfo_t *info)
{
    return info->si_signo == SIGTRAP && info->si_code == SI_KERNEL;
}

/* Of the breakpoint that has stopped a thread with this PC. */
static inline uint64_t arch_breakpoint_address(uint64_t pc)
{
    return pc - ARCH_BREAKPOINT_BYTES;
}
