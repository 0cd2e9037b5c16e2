/* A bare name means the executable's function if it has one, and else every library's. */
#include <stdio.h>
#include "event.h"

int one(void), two(void);

static OPAQUE void twin(void)
{
    EVENTS(1);
}

int main(void)
{
    twin();
    printf("%d\n", one() + two());
    return 0;
}
