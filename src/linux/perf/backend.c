/* This machine's perf_event_open, and its processor. */
#include "backend.h"

#include "linux/perf/sampling.h"

#include <cpuid.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

bool perf_backend_is_filtered(void)
{
    return prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER;
}

/* Some filters, such as systemd's, kill the caller. A child finds that out for us. */
static bool filter_is_fatal(void)
{
    int status = 0;

    if (!perf_backend_is_filtered())
        return false;
    pid_t child = fork();
    if (child == 0) {
        (void)prctl(PR_SET_DUMPABLE, 0); /* at worst there is a core file */
        _exit(syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL) < 0);
    }
    return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child &&
           WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS;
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

static struct processor system_processor(void)
{
    enum { EXTENDED_FAMILY = 0xf };
    struct processor processor = {VENDOR_OTHER, 0, 0};
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;

    __cpuid(0, eax, ebx, ecx, edx);
    if (ebx == signature_INTEL_ebx)
        processor.vendor = VENDOR_INTEL;
    else if (ebx == signature_AMD_ebx)
        processor.vendor = VENDOR_AMD;
    __cpuid(1, eax, ebx, ecx, edx);
    processor.family = eax >> 8 & 0xf;
    if (processor.family == EXTENDED_FAMILY)
        processor.family += eax >> 20 & 0xff;
    processor.model = (eax >> 4 & 0xf) | (eax >> 12 & 0xf0);
    return processor;
}

struct perf_backend perf_backend = {
    .open = system_open,
    .control = system_control,
    .read = read,
    .pmu_folder = "/sys/bus/event_source/devices",
    .paranoid_file = "/proc/sys/kernel/perf_event_paranoid",
    .processor = system_processor,
};

int perf_backend_open(const struct perf_event_attr *attr, pid_t tid, int leader)
{
    return perf_backend.open(attr, tid, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

int counter_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader,
                 struct error *err)
{
    int fd = perf_backend.open(attr, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);

    if (fd < 0)
        perf_backend_explain_refusal(attr, errno, err);
    return fd;
}
