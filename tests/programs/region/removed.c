/* Calls that an optimiser removes, beside calls that it keeps. */
#include "event.h"

volatile int yes = 1, no = 0, sink;

/* Called three times. The call with a constant leaves no code. */
INLINED void trace(int is_wanted)
{
    if (is_wanted)
        EVENTS(1);
}

/* Called twice. A call may do nothing, but each is in the code. */
INLINED void report(int is_wanted)
{
    if (is_wanted)
        EVENTS(2);
}

/* Called twice, once in a caller that vanishes as a whole. */
INLINED void inner(int is_wanted)
{
    if (is_wanted)
        EVENTS(3);
}

INLINED void outer(int is_wanted)
{
    inner(is_wanted);
}

OPAQUE void first(void)
{
    EVENTS(1);
}

OPAQUE void second(void)
{
    EVENTS(2);
}

/* Called three times, by a loop that is unrolled. */
INLINED void turn(void)
{
    first();
    second();
}

/* Called once, with a loop that is unrolled. */
INLINED void turns(void)
{
    for (int i = 0; i < 3; i++) {
        second();
        first();
    }
}

/* Called three times. Its own loop is in a macro. */
INLINED void burst(int count)
{
    EVENTS(count | 2);
}

int main(void)
{
    trace(yes);
    trace(0);
    trace(no);
    report(yes); /* report(0) in a comment is no call, */
    report(no);
    sink = sizeof "and nor is report(0) in a string";
    outer(yes);
    outer(0);
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++)
        turn();
    turns();
    for (int i = 0; i < 3 * yes; i++)
        burst(yes);
    return 0;
}
