/* A breakpoint makes the kernel reset an ignored SIGTRAP to its default, which kills. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include "event.h"

OPAQUE int work(int n)
{
    EVENTS(n);
    return n * 3 + 1;
}

int main(int argc, char **argv)
{
    if (argc == 1)
        signal(SIGTRAP, SIG_IGN);
    for (int i = 0; i < 2; i++) {
        struct sigaction action;
        work(3);
        raise(SIGTRAP);
        sigaction(SIGTRAP, NULL, &action);
        printf("ignored %d\n", action.sa_handler == SIG_IGN);
    }
    fflush(stdout);
    if (argc == 1)
        execl(argv[0], argv[0], "again", NULL);
    return 0;
}
