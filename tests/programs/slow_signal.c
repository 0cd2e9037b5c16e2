/* A library to preload in fnstat, which then takes a second over each SIGUSR1 of the program's. */
#include <dlfcn.h>
#include <linux/ptrace.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static __attribute__((constructor)) void begin(void)
{
    unsetenv("LD_PRELOAD");
}

long ptrace(int request, pid_t tid, void *address, void *data)
{
    static long (*real)(int, pid_t, void *, void *);

    if (!real)
        real = dlsym(RTLD_NEXT, "ptrace");

    long result = real(request, tid, address, data);
    if (request == PTRACE_GETSIGINFO && result == 0 && ((siginfo_t *)data)->si_signo == SIGUSR1)
        for (struct timespec left = {.tv_sec = 1}; nanosleep(&left, &left) != 0;)
            continue;
    return result;
}
