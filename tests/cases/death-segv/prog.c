/* The third call of fragile() is the program's last, in the way that the build's DEATH says. */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>
#include "event.h"

static int *volatile nowhere;

OPAQUE void fragile(int last)
{
    EVENTS(2);
    if (last)
        DEATH;
    EVENTS(5);
}

OPAQUE void outer(int last)
{
    EVENTS(1);
    fragile(last);
    EVENTS(1);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        EVENTS(50);
        return 6;
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int i = 0; i < 3; i++) {
        printf("%s %d\n", argv[0], i);
        fflush(stdout);
        outer(i == 2);
        EVENTS(3);
    }
    return 0;
}
