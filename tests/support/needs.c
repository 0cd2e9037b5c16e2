#include "support.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

/* scripts/run-tests reads this line. */
void skip_because(const char *reason)
{
    print_message("skipped: %s\n", reason);
    skip();
}

void skip_if_sanitized(const char *reason)
{
    if (text_ends_with(BUILD_ROOT, "/sanitize"))
        skip_because(reason);
}

void skip_if_it_cannot_run(const char *line, const char *reason)
{
    if (shell("%s", line).status == CANNOT_RUN_HERE)
        skip_because(reason);
}

void need_tool(const char *name)
{
    if (shell("command -v %s", name).status != 0)
        skip_because(keep(text_format("%s is not installed", name)));
}

void need_root(void)
{
    if (geteuid() != 0)
        skip_because("it needs root");
}

void need_two_cpus(int cpus[2])
{
    cpu_set_t allowed;
    size_t found = 0;

    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            cpus[found++] = cpu;
    if (found < 2)
        skip_because("it needs two CPUs");
}

void need_kernel(const char *version)
{
    struct utsname system;

    assert_int_equal(uname(&system), 0);
    if (strverscmp(system.release, version) < 0)
        skip_because(keep(text_format("it needs Linux %s", version)));
}

/* Skips if `tool` says that the system refused it. Any other failure is the test's. */
static void need_the_right_to(const char *tool, const char *options)
{
    need_tool(tool);

    struct outcome tried = shell("LC_ALL=C %s %s true", tool, options);
    if (tried.status == 0)
        return;
    if (!strstr(tried.err, "failed") && !strstr(tried.err, "cannot"))
        fail_msg("status %d from %s %s:\n%s", tried.status, tool, options, tried.err);
    skip_because(keep(text_format("it needs the right to run %s %s", tool, options)));
}

void need_namespaces(const char *options)
{
    need_the_right_to("unshare", options);
}

void need_fixed_addresses(void)
{
    need_the_right_to("setarch", "-R");
}

/* ---- Tracing ---- */

void need_ptrace(void)
{
    int status = 0;
    pid_t child = fork();

    assert_true(child >= 0);
    if (child == 0)
        _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0 ? 0 : errno);
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WEXITSTATUS(status) == EPERM)
        skip_because("ptrace is refused");
    assert_int_equal(status, 0);
}

void need_attaching(void)
{
    need_ptrace();
    if (geteuid() != 0 && file_read_number(0, "/proc/sys/kernel/yama/ptrace_scope") > 0)
        skip_because("Yama lets only root attach to another process");
}

/* ---- Events ---- */

/* 0 if this user can count it in user mode, or else the error number. */
static int why_not_counted(uint32_t type, uint64_t config)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = type, .config = config, .exclude_kernel = 1, .exclude_hv = 1};
    long fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

    return fd < 0 ? errno : close((int)fd);
}

static bool has_perf_events(void)
{
    int number = why_not_counted(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);

    if (number && number != EACCES && number != EPERM && number != ENOSYS)
        fail_msg("perf_event_open fails: %s", strerror(number));
    return number == 0;
}

void need_perf_events(void)
{
    if (!has_perf_events())
        skip_because("perf_event_open is refused");
}

void skip_if_events_were_refused(const char *messages)
{
    if (messages && strstr(messages, "perf_event_"))
        need_perf_events();
}

void need_paranoid_level_2(void)
{
    need_perf_events();
    if (file_read_number(0, "/proc/sys/kernel/perf_event_paranoid") != 2)
        skip_because("perf_event_paranoid is not 2");
}

bool has_hardware_counters(void)
{
    return why_not_counted(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS) == 0 ||
           why_not_counted(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES) == 0;
}

void need_hardware_counters(void)
{
    if (!has_hardware_counters())
        skip_because("this machine has no hardware counters, or this user may not use them");
}

bool has_tracepoints(void)
{
    return geteuid() == 0 && has_perf_events() &&
           shell("mkdir -p tracing && unshare -m sh -c 'mount -t tracefs none tracing && "
                 "cd tracing/events && test -d syscalls/sys_enter_getppid -a -d sched'")
                   .status == 0;
}

void need_tracepoints(void)
{
    if (!has_tracepoints())
        skip_because("it needs the right to count tracepoints");
}

bool has_libc_debug_data(void)
{
    const char *id = shell_ok("readelf -n " SYSTEM_LIBC " | awk '/Build ID/ { printf $3 }'").out;

    assert_true(strlen(id) > 2);
    return access(keep(text_format("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2)), R_OK) ==
           0;
}
