/* This machine's perf_event_open. */
#include "backend.h"
#include "linux/proc.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

bool perf_backend_is_filtered(void)
{
    return prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER;
}

static int make_bad_call(void *unused)
{
    (void)unused;
    (void)prctl(PR_SET_DUMPABLE, 0); /* at worst there is a core file */
    return syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL) < 0;
}

/* Some filters, such as systemd's, kill the caller. A child finds that out for us. */
static bool filter_is_fatal(void)
{
    int status = perf_backend_is_filtered() ? proc_run_in_child(make_bad_call, NULL) : 0;

    return WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS;
}

static int system_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader,
                       unsigned long flags)
{
    static enum { UNTRIED, SAFE, FATAL } calling;
    struct perf_event_attr copy = *attr; /* the kernel writes to it on E2BIG */

    if (calling == UNTRIED)
        calling = filter_is_fatal() ? FATAL : SAFE;
    if (calling == FATAL) {
        errno = EPERM;
        return -1;
    }
    copy.size = sizeof copy;
    return (int)syscall(SYS_perf_event_open, &copy, tid, cpu, leader, flags);
}

static int system_control(int fd, unsigned long request)
{
    return ioctl(fd, request, 0);
}

struct perf_backend perf_backend = {
    .open = system_open,
    .control = system_control,
    .read = read,
    .pmu_folder = "/sys/bus/event_source/devices",
    .paranoid_file = "/proc/sys/kernel/perf_event_paranoid",
    .processor = arch_processor,
};

bool perf_backend_switch(int leader, bool on, struct error *err)
{
    return perf_backend.control(leader, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE) == 0 ||
           error_from_errno(err, "cannot switch the counters %s", on ? "on" : "off");
}

bool perf_backend_read(int fd, void *buffer, size_t size, struct error *err)
{
    enum { MOST_TRIES = 1000 };
    ssize_t got = perf_backend.read(fd, buffer, size);

    /* An inherited group cannot be read while a child's copy is half made or half gone. */
    for (int tries = 1; got < 0 && errno == ECHILD && tries < MOST_TRIES; tries++) {
        (void)sched_yield();
        got = perf_backend.read(fd, buffer, size);
    }
    if (got < 0)
        return error_from_errno(err, "cannot read the counters");
    return (size_t)got == size ||
           error_set(err, "cannot read the counters: the kernel gave %zd bytes of %zu", got, size);
}

int counter_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader,
                 struct error *err)
{
    int fd = perf_backend.open(attr, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
    int cause = errno;

    if (fd < 0) {
        perf_backend_explain_refusal(attr, cause, err);
        err->number = cause;
    }
    return fd;
}
