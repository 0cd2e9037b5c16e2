/* Forks when it gets a line. The child calls work() five times, and says so. */
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include "event.h"

OPAQUE long work(long x)
{
    EVENTS(2);
    return x + 1;
}

int main(void)
{
    long calls = 0;
    char line[80];

    dprintf(STDOUT_FILENO, "pid=%d work=%p ready\n", getpid(), (void *)work);
    if (read(STDIN_FILENO, line, sizeof(line)) <= 0)
        return 1;
    /* libc's fork may change the signal mask first, which would be a stop. */
    if (syscall(SYS_fork) != 0)
        return wait(NULL) < 0;
    while (calls < 5)
        calls = work(calls);
    dprintf(STDOUT_FILENO, "the child made %ld calls\n", calls);
    return 0;
}
