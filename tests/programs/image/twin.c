/* Compiled several times, with -DCALLER=name: each copy has a `check` with its own cold piece. */
#include <stdio.h>

static __attribute__((cold, noipa)) void complain(int x)
{
    fprintf(stderr, "%d\n", x);
}

LINKAGE __attribute__((noipa)) int check(int x)
{
    if (x == 42) {
        complain(x);
        complain(x + 1);
    }
    return printf("%d\n", x) + 1;
}

int CALLER(int x)
{
    return check(x) + 1;
}
