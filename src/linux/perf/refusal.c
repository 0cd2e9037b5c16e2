/* The causes behind perf_event_open's few error numbers. */
#include "backend.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PARANOID_USER_ONLY = 2 };

static bool opens_in_user_mode(uint32_t type, uint64_t config)
{
    struct perf_event_attr attr = {USER_MODE_EVENT(type, config), .disabled = 1};
    int fd = perf_backend.open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

bool perf_backend_has_pmu(void)
{
    return opens_in_user_mode(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS) ||
           opens_in_user_mode(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
}

bool perf_backend_explain_no_pmu(struct error *err)
{
    return error_set(err, "this machine has no hardware counters (no PMU); in a virtual machine, "
                          "have the host expose them (QEMU: -cpu host,pmu=on)");
}

/* The kernel rejects unknown flags before it looks at permissions, so any other answer to them
 * comes from something in front of it. */
static bool call_reaches_kernel(void)
{
    struct perf_event_attr attr = {0};

    return perf_backend.open(&attr, 0, -1, -1, ~0UL) < 0 && errno == EINVAL;
}

static bool explain_denial(const struct perf_event_attr *attr, int number, struct error *err)
{
    if (!call_reaches_kernel()) {
        if (number == ENOSYS && !perf_backend_is_filtered())
            return error_set(err, "this kernel has no perf_event_open; use one that was built "
                                  "with CONFIG_PERF_EVENTS");
        return error_set(err, "a seccomp filter refuses perf_event_open; in Docker, start the "
                              "container with --cap-add PERFMON");
    }

    long level = file_read_number(PARANOID_USER_ONLY, "%s", perf_backend.paranoid_file);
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

bool perf_backend_explain_refusal(const struct perf_event_attr *attr, int number, struct error *err)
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
        if ((is_generic || attr->type == PERF_TYPE_RAW) && !perf_backend_has_pmu())
            return perf_backend_explain_no_pmu(err);
        return error_set(err, "this processor or kernel does not offer it; `fnstat --list TYPE` "
                              "shows what can be counted");
    default:
        return error_set(err, "perf_event_open failed: %s", strerror(number));
    }
}
