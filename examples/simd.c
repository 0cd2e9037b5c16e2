/* Vector arithmetic on arrays that stay in L1: a high IPC, and next to no cache misses.
 *
 *     simd [SECONDS]     CPU time to spend; 1 by default
 */
#include "workload.h"

#include <stdio.h>

typedef float vector __attribute__((vector_size(16))); /* SSE, which each x86-64 has */

enum { VECTORS = 256, PASSES = 2000 }; /* 4 KiB an array */

static vector inputs[VECTORS], sums[VECTORS];

__attribute__((noinline)) void multiply_add(float factor)
{
    for (int pass = 0; pass < PASSES; pass++) {
#pragma GCC unroll 4
        for (int i = 0; i < VECTORS; i++)
            sums[i] = sums[i] * factor + inputs[i];
    }
}

int main(int argc, char **argv)
{
    double seconds = seconds_argument(argc, argv);

    for (int i = 0; i < VECTORS; i++)
        inputs[i] = (vector){1, 2, 3, 4};
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < seconds)
        multiply_add(0.5F);
    printf("%g\n", sums[0][3]);
    return 0;
}
