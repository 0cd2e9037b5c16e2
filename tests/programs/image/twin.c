/* Compiled three times, with -DCALLER=name: each has a `check` with a cold piece of its own. */
#include <stdio.h>
#include <stdlib.h>

LINKAGE __attribute__((noipa)) int check(int x)
{
    if (x == 42) {
        fprintf(stderr, "%d %s\n", x, __FILE__);
        abort();
    }
    return printf("%d\n", x) + 1;
}

int CALLER(int x)
{
    return check(x) + 1;
}
