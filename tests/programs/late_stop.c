/* A library to preload in fnstat. The tracer's request to stop comes late: the whole job has stopped
 * without it, and has been continued. The tracer then waits until the request has been dealt with. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static __attribute__((constructor)) void begin(void)
{
    unsetenv("LD_PRELOAD");
}

static int is_asleep(pid_t pid)
{
    char path[32], state = 0;

    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *stat = fopen(path, "r");
    if (!stat || fscanf(stat, "%*d %*s %c", &state) != 1 || fclose(stat) != 0)
        abort();
    return state == 'S';
}

static void wait_until_asleep(pid_t pid)
{
    while (!is_asleep(pid))
        usleep(1000);
}

int sigqueue(pid_t pid, int signal, union sigval value)
{
    int (*real)(pid_t, int, union sigval) = dlsym(RTLD_NEXT, "sigqueue");

    if (pid != getppid() || value.sival_int != SIGTSTP)
        return real(pid, signal, value);
    kill(0, SIGSTOP);
    wait_until_asleep(pid);

    int result = real(pid, signal, value);
    wait_until_asleep(pid);
    return result;
}
