/* At -O2 -fno-tree-vectorize, gcc makes the loop five instructions, with four around it. */
#include "event.h"

#include <stdint.h>

enum { COUNT = 10 * 1000 * 1000 };

uint32_t numbers[COUNT];

OPAQUE uint64_t sum(const uint32_t *values)
{
    uint64_t total = 0;

    for (int i = 0; i < COUNT; i++)
        total += values[i];
    return total;
}

int main(void)
{
    return sum(numbers) != 0;
}
