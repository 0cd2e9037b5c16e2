/* await() waits for a child, which gets one SIGUSR1 meanwhile and ends. Prints the nanoseconds
 * that the call took. With an argument, await_output() waits at a pipe for a child to run that
 * program. */
#include "event.h"
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int parent_waits(void)
{
    char path[64];
    int call = -1;

    snprintf(path, sizeof path, "/proc/%d/syscall", getppid());
    FILE *file = fopen(path, "r");
    if (!file)
        _exit(1);
    int waits = fscanf(file, "%d", &call) == 1 && call == SYS_wait4;
    fclose(file);
    return waits;
}

OPAQUE int await(void)
{
    int status = 0;

    wait(&status);
    return status;
}

OPAQUE int await_output(char **command)
{
    int ends[2];
    char byte;

    if (pipe(ends) != 0)
        return 1;
    if (fork() == 0)
        _exit(execvp(command[0], command));
    close(ends[1]);
    return read(ends[0], &byte, 1) != 0;
}

static long now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return await_output(argv + 1);
    signal(SIGUSR1, SIG_IGN);
    if (fork()) {
        long began = now_ns();
        int status = await();
        printf("took=%ld\n", now_ns() - began);
        return status != 0;
    }
    while (!parent_waits())
        continue;
    raise(SIGUSR1);
    return 0;
}
