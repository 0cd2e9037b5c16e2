/* A library with all that is easily taken for a function: a PLT, cold pieces with and without a
 * frame, a clone and an ifunc's resolver. Three functions have no name once it is stripped. */
#include "event.h"

#include <stdlib.h>

static OPAQUE void hidden(void)
{
    EVENTS(5);
}

static __attribute__((noinline)) void cloned(long count)
{
    EVENTS(count);
}

static OPAQUE void picked(void)
{
    EVENTS(7);
}

/* Its short name is better known than the ifunc's. */
void (*cho(void))(void)
{
    return picked;
}
void chosen(void) __attribute__((ifunc("cho")));

OPAQUE int frameless(int number)
{
    if (number < 0)
        abort();
    return number + 1;
}

OPAQUE int enter(int number)
{
    hidden();
    hidden();
    cloned(2);
    chosen();
    if (frameless(number) > 1000)
        abort();
    return 0;
}
