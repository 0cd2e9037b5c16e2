/* The pipe's end of file tells the daemon that its ancestors have gone. */
#include <unistd.h>
#include "event.h"

OPAQUE int work(int n)
{
    EVENTS(n);
    return n * 3 + 1;
}

int main(void)
{
    int ends[2];
    char byte;
    if (pipe(ends) != 0)
        return 1;
    work(2);
    if (fork() != 0)
        return 7;
    if (daemon(0, 0) != 0 || close(ends[1]) != 0 || read(ends[0], &byte, 1) != 0)
        return 1;
    for (int i = 0; i < 200; i++)
        work(2);
    return 9;
}
