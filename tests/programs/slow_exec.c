/* A library to preload in fnstat, which then takes a second to set up each program that the command
 * starts. */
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
    static pid_t last_to_exec;
    siginfo_t stop;

    if (!real)
        real = dlsym(RTLD_NEXT, "ptrace");
    if (tid != last_to_exec && real(PTRACE_GETSIGINFO, tid, NULL, &stop) == 0 &&
        stop.si_code == (SIGTRAP | PTRACE_EVENT_EXEC << 8)) {
        for (struct timespec left = {.tv_sec = last_to_exec != 0}; nanosleep(&left, &left) != 0;)
            continue;
        last_to_exec = tid;
    }
    return real(request, tid, address, data);
}
