/* The resolver and the implementation that it does not pick make events that belong to no call. */
#include "event.h"

static volatile int prefer_wide = 1;

static OPAQUE int scale_narrow(int x)
{
    EVENTS(7);
    return x * 2;
}

static OPAQUE int scale_wide(int x)
{
    EVENTS(3);
    return x * 4;
}

static int (*pick_scale(void))(int)
{
    EVENTS(100);
    return prefer_wide ? scale_wide : scale_narrow;
}

int scale(int x) __attribute__((ifunc("pick_scale")));

int scale_the_other_way(int x)
{
    return scale_narrow(x);
}
