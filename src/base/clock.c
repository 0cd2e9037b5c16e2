/* The one clock by which fnstat times itself. */
#include "base/base.h"

uint64_t clock_now_ns(void)
{
    struct timespec now = {0};

    (void)clock_gettime(CLOCK_MONOTONIC, &now); /* cannot fail for this clock */
    return timespec_ns(now);
}
