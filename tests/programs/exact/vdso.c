/* steady() calls what takes one path through the vDSO. Reading a fine clock does not: it starts
 * over when a tick comes in between. */
#include "event.h"

#include <sched.h>
#include <time.h>

OPAQUE int steady(void)
{
    struct timespec resolution;
    unsigned processor, node;

    return time(NULL) > 0 && clock_getres(CLOCK_MONOTONIC, &resolution) == 0 &&
           getcpu(&processor, &node) == 0;
}

OPAQUE long read_clock(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(void)
{
    struct timespec before, after;

    clock_gettime(CLOCK_MONOTONIC, &before);
    long between = read_clock();
    clock_gettime(CLOCK_MONOTONIC, &after);
    return !(steady() && steady() && before.tv_sec * 1000000000 + before.tv_nsec <= between &&
             between <= after.tv_sec * 1000000000 + after.tv_nsec);
}
