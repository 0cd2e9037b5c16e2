/* Two loops that compile alike: one calls `halve` six times, and the other is inside `drain`. */
#include "event.h"

static volatile unsigned start = 64;

INLINED int halve(unsigned *x)
{
    EVENTS(1);
    *x /= 2;
    return *x == 1;
}

INLINED void drain(unsigned x)
{
    do {
        EVENTS(1);
        x /= 2;
    } while (x != 1);
}

int main(void)
{
    unsigned x = start;

    while (!halve(&x))
        ;
    drain(start);
    return 0;
}
