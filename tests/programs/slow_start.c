/* A library to preload in fnstat. Until the program gets its first SIGALRM, the tracer is as slow to
 * resume a thread as if it had to wait for a CPU. So it learns the cost of a stop at a bad time. */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/types.h>
#include <unistd.h>
#include <linux/ptrace.h>

enum { WAIT_US = 2000 };

static __attribute__((constructor)) void begin(void)
{
    unsetenv("LD_PRELOAD");
}

long ptrace(int request, pid_t tid, void *address, long data)
{
    static long (*real)(int, pid_t, void *, long);
    static int is_over;

    if (!real)
        real = dlsym(RTLD_NEXT, "ptrace");
    is_over |= request == PTRACE_CONT && data == SIGALRM;
    if (request == PTRACE_CONT && !is_over)
        usleep(WAIT_US);
    return real(request, tid, address, data);
}
