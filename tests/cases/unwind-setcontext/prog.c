/* setcontext goes back to a caller, from two calls down and from a signal handler there. */
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include "event.h"

static ucontext_t saved;
static volatile int has_failed, failures;

static void fail(int signal)
{
    has_failed = 1 + signal;
    setcontext(&saved);
}

OPAQUE void risky(int round)
{
    volatile char large[20000];

    large[round] = 1;
    EVENTS(1);
    if (round % 3 == 1)
        fail(0);
    if (round % 3 == 2)
        raise(SIGUSR1);
    EVENTS(2);
}

OPAQUE void attempt(int round)
{
    volatile char *varying = __builtin_alloca(1000 + round);

    *varying = 1;
    risky(round);
    EVENTS(4);
}

OPAQUE void guard(int round)
{
    has_failed = 0;
    getcontext(&saved);
    if (has_failed)
        failures++;
    else
        attempt(round);
    EVENTS(8);
}

int main(void)
{
    signal(SIGUSR1, fail);
    for (int round = 0; round < 12; round++) {
        guard(round);
        EVENTS(1);
    }
    printf("%d\n", failures);
    return 0;
}
