#include "event.h"

static OPAQUE void nameless(void)
{
    EVENTS(2);
}

OPAQUE int step(int x)
{
    nameless();
    EVENTS(1);
    return x + 1;
}

int walk(int x)
{
    EVENTS(1);
    return step(step(step(step(x))));
}
