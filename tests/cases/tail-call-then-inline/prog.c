/* forward() ends in a tail call, and returns straight to the first instruction of inlined(). */
#include "event.h"

OPAQUE void callee(void) { EVENTS(1); }

OPAQUE void forward(void) { callee(); }

INLINED void inlined(void)
{
    callee();
    callee();
}

int main(void)
{
    for (volatile int i = 0; i < 10; i++) {
        forward();
        inlined();
        EVENTS(5);
    }
    return 0;
}
