/* perf_event_open, and the causes behind its few error numbers. */
#include "host.h"

#include "counter.h"

#include <cpuid.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PARANOID_USER_ONLY = 2 };

static bool under_seccomp(void)
{
    return prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER;
}

/* Some filters, such as systemd's, kill the caller. A child finds that out for us. */
static bool filter_is_fatal(void)
{
    int status = 0;

    if (!under_seccomp())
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

struct perf_host perf_host = {
    .open = system_open,
    .control = system_control,
    .read = read,
    .pmu_folder = "/sys/bus/event_source/devices",
    .paranoid_file = "/proc/sys/kernel/perf_event_paranoid",
    .processor = system_processor,
};

int perf_host_open(const struct perf_event_attr *attr, pid_t tid, int leader)
{
    return perf_host.open(attr, tid, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

int counter_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader,
                 struct error *err)
{
    int fd = perf_host.open(attr, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);

    if (fd < 0)
        perf_host_explain_refusal(attr, errno, err);
    return fd;
}

static bool opens_in_user_mode(uint32_t type, uint64_t config)
{
    struct perf_event_attr attr = {
        .type = type, .config = config, .disabled = 1, .exclude_kernel = 1, .exclude_hv = 1};
    int fd = perf_host_open(&attr, 0, -1);

    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

bool perf_host_has_pmu(void)
{
    return opens_in_user_mode(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS) ||
           opens_in_user_mode(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
}

bool perf_host_explain_no_pmu(struct error *err)
{
    return error_set(err, "this machine has no hardware counters (no PMU); in a virtual machine, "
                          "have the host expose them (QEMU: -cpu host,pmu=on)");
}

/* The kernel rejects unknown flags before it looks at permissions, so any other answer to them
 * comes from something in front of it. */
static bool call_reaches_kernel(void)
{
    struct perf_event_attr attr = {0};

    return perf_host.open(&attr, 0, -1, -1, ~0UL) < 0 && errno == EINVAL;
}

static long paranoid_level(void)
{
    char *text = file_read_text("%s", perf_host.paranoid_file);
    long level = text ? strtol(text, NULL, 10) : PARANOID_USER_ONLY;

    free(text);
    return level;
}

static bool explain_denial(const struct perf_event_attr *attr, int number, struct error *err)
{
    if (!call_reaches_kernel()) {
        if (number == ENOSYS && !under_seccomp())
            return error_set(err, "this kernel has no perf_event_open; use one that was built "
                                  "with CONFIG_PERF_EVENTS");
        return error_set(err, "a seccomp filter refuses perf_event_open; in Docker, start the "
                              "container with --cap-add PERFMON");
    }

    long level = paranoid_level();
    if (level > PARANOID_USER_ONLY && !opens_in_user_mode(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY))
        return error_set(err,
                         "perf_event_paranoid is %ld, which keeps every event for root; run "
                         "`sudo sysctl kernel.perf_event_paranoid=2`",
                         level);
    if (level >= PARANOID_USER_ONLY && !attr->exclude_kernel && number == EACCES)
        return error_set(err,
                         "perf_event_paranoid is %ld, which keeps counting in the kernel for "
                         "root; use sudo, or run `sudo sysctl kernel.perf_event_paranoid=1`",
                         level);
    return error_set(err,
                     "the kernel denies it (%s): the process is not ours to inspect, or a "
                     "security policy forbids the event; try sudo",
                     strerror(number));
}

static bool explain_descriptors(struct error *err)
{
    struct rlimit limit = {0};

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return error_from_errno(err, "out of file descriptors, and cannot read their limit");
    return error_set(err,
                     "the limit of %llu file descriptors is used up, at one for each event in "
                     "each thread; raise it with `ulimit -n`, or count fewer events",
                     (unsigned long long)limit.rlim_cur);
}

static bool explain(const struct perf_event_attr *attr, int number, struct error *err)
{
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;

    switch (number) {
    case EACCES:
    case EPERM:
    case ENOSYS:
        return explain_denial(attr, number, err);
    case EMFILE:
        return explain_descriptors(err);
    case ENFILE:
        return error_set(err, "the system's table of open files is full; raise fs.file-max with "
                              "sysctl");
    case EBUSY:
        return error_set(err, "another profiler has the counters to itself; wait for it to end");
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
    case EINVAL:
        if ((is_generic || attr->type == PERF_TYPE_RAW) && !perf_host_has_pmu())
            return perf_host_explain_no_pmu(err);
        return error_set(err, "this processor or kernel does not offer it; `fnstat --list TYPE` "
                              "shows what can be counted");
    default:
        return error_set(err, "perf_event_open failed: %s", strerror(number));
    }
}

bool perf_host_explain_refusal(const struct perf_event_attr *attr, int number, struct error *err)
{
    explain(attr, number, err);
    err->number = number;
    return false;
}

bool perf_host_thread_switches(pid_t tid, uint64_t *switches)
{
    static const char *const labels[] = {"\nvoluntary_ctxt_switches:",
                                         "\nnonvoluntary_ctxt_switches:"};
    char *status = file_read_text("/proc/%d/task/%d/status", tid, tid);
    uint64_t sum = 0;
    bool found = status != NULL;

    for (size_t i = 0; found && i < COUNT_OF(labels); i++) {
        const char *line = strstr(status, labels[i]);
        found = line != NULL;
        if (found)
            sum += strtoull(line + strlen(labels[i]), NULL, 10);
    }
    free(status);
    if (found)
        *switches = sum;
    return found;
}
