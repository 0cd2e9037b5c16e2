/* A division that C leaves to libgcc, which the code inside a target does not have. */
#pragma once

#include <stdint.h>

/* The quotient must fit. */
static inline uint64_t arch_divide_128(unsigned __int128 dividend, uint64_t divisor)
{
    uint64_t low = (uint64_t)dividend, high = (uint64_t)(dividend >> 64);

    __asm__("divq %2" : "+a"(low), "+d"(high) : "r"(divisor) : "cc");
    return low;
}
