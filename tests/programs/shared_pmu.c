/* Preloaded into fnstat, this makes any machine seem to have a PMU that is multiplexed. Hardware
 * events count page faults, and their groups are on the hardware for half of the time. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_FDS = 1024, RUNNING_WORD = 2 };

static bool is_hardware[MOST_FDS];

long syscall(long number, ...)
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    long arg[6];
    va_list args;

    va_start(args, number);
    for (int i = 0; i < 6; i++)
        arg[i] = va_arg(args, long);
    va_end(args);

    struct perf_event_attr *attr = (void *)arg[0];
    bool pretend = number == SYS_perf_event_open && attr && attr->type == PERF_TYPE_HARDWARE;
    if (pretend) {
        attr->type = PERF_TYPE_SOFTWARE;
        attr->config = PERF_COUNT_SW_PAGE_FAULTS;
    }
    long result = real(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
    if (pretend && result >= 0 && result < MOST_FDS)
        is_hardware[result] = true;
    return result;
}

ssize_t read(int fd, void *buffer, size_t size)
{
    ssize_t got = syscall(SYS_read, fd, buffer, size);

    if (got > 0 && fd < MOST_FDS && is_hardware[fd])
        for (size_t word = RUNNING_WORD; word < got / sizeof(uint64_t); word++)
            ((uint64_t *)buffer)[word] /= 2;
    return got;
}

int close(int fd)
{
    if (fd >= 0 && fd < MOST_FDS)
        is_hardware[fd] = false;
    return syscall(SYS_close, fd);
}
