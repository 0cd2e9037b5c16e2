/* A library to preload in fnstat, when it counts task-clock alone. Each reading gains 25 ms
 * more than it should, as when a virtual machine's host holds the thread up at each stop. That ends
 * when the program gets its first SIGALRM. With SLOW_EVERY=N, only each Nth reading does. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <linux/ptrace.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/types.h>

enum { HELD_NS = 25000000, TASK_CLOCK_WORD = 3 };

static int is_over, every = 1, readings;

static __attribute__((constructor)) void begin(void)
{
    if (getenv("SLOW_EVERY"))
        every = atoi(getenv("SLOW_EVERY"));
    unsetenv("LD_PRELOAD");
}

long ptrace(int request, pid_t tid, void *address, long data)
{
    static long (*real)(int, pid_t, void *, long);

    if (!real)
        real = dlsym(RTLD_NEXT, "ptrace");
    is_over |= request == PTRACE_CONT && data == SIGALRM;
    return real(request, tid, address, data);
}

ssize_t read(int fd, void *bytes, size_t size)
{
    static ssize_t (*real)(int, void *, size_t);
    static uint64_t held_ns;
    uint64_t *words = bytes, id = 0;

    if (!real)
        real = dlsym(RTLD_NEXT, "read");

    ssize_t got = real(fd, bytes, size);
    if (got == (TASK_CLOCK_WORD + 1) * sizeof *words && ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0) {
        held_ns += is_over || ++readings % every ? 0 : HELD_NS;
        words[TASK_CLOCK_WORD] += held_ns;
    }
    return got;
}
