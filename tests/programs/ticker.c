/* While it is traced, the next signal is pending as each handler returns, as with a fast timer. */
#include "event.h"
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int is_traced(void)
{
    char status[4096] = "";
    int fd = open("/proc/self/status", O_RDONLY);

    (void)!read(fd, status, sizeof status - 1);
    close(fd);
    return !strstr(status, "TracerPid:\t0");
}

static void on_tick(int number)
{
    static unsigned ticks;

    if (++ticks % 1000 || is_traced())
        kill(getpid(), number);
}

OPAQUE void work(void)
{
    EVENTS(1);
}

int main(void)
{
    work();
    signal(SIGALRM, on_tick);
    kill(getpid(), SIGALRM);
    puts("done");
    return 0;
}
