/* Spends CPU time in the function that uses it. */
#include <time.h>

#define OPAQUE __attribute__((noinline, noipa))
/* After a call, so that it does not become a jump. */
#define STAY() __asm__ volatile("")

static OPAQUE long cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define BURN(ms)                                                                                   \
    for (long until = cpu_ms() + (ms); cpu_ms() < until;)                                          \
        for (int round = 0; round < 500000; round++)                                               \
    __asm__ volatile("")
