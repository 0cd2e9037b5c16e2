#include "untraced.h"

#include "guard.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Leaves the program to be reaped. */
static bool await_end(pid_t pid, struct error *err)
{
    for (bool is_suspended = false;;) {
        struct guard_news news = {0};
        siginfo_t info = {0}, taken = {0};

        if (guard_take_news(&news))
            guard_pass_on(news.signals, pid);
        if (news.is_orphaned || news.internal_error)
            return error_set(err, "fnstat was killed; the program runs on");
        if (waitid(P_PID, (id_t)pid, &info, WEXITED | WSTOPPED | WCONTINUED | WNOWAIT) != 0) {
            if (errno == EINTR)
                continue;
            return error_from_errno(err, "cannot wait for the program");
        }
        if (info.si_code != CLD_STOPPED && info.si_code != CLD_CONTINUED)
            return true;
        if (waitid(P_PID, (id_t)pid, &taken, WSTOPPED | WCONTINUED | WNOHANG) != 0 || !taken.si_pid)
            continue; /* it has ended since */
        if (taken.si_code == CLD_STOPPED || is_suspended)
            guard_mirror(taken.si_code == CLD_STOPPED ? taken.si_status : SIGCONT);
        is_suspended = taken.si_code == CLD_STOPPED;
    }
}

/* Until it is reaped, a process has both its CPU time and its first thread's. */
static bool used_threads(pid_t pid)
{
    struct timespec all;
    clockid_t clock = 0;

    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &all) != 0)
        return false;

    char *statistics = file_read_text("/proc/%d/schedstat", pid);
    uint64_t first_ns = statistics ? strtoull(statistics, NULL, 10) : 0;
    free(statistics);
    return first_ns && (uint64_t)all.tv_sec * 1000000000 + (uint64_t)all.tv_nsec > first_ns;
}

static bool reap(pid_t pid, struct result *result, struct rusage *usage, struct error *err)
{
    int status = 0;

    result->used_threads = used_threads(pid);
    if (TEMP_FAILURE_RETRY(wait4(pid, &status, 0, usage)) < 0)
        return error_from_errno(err, "cannot wait for the program");
    result->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return true;
}

static bool count_program(struct tally *tally, struct launch *launch,
                          struct program_counters *counters, struct error *err)
{
    uint64_t columns[LEDGER_MOST_COLUMNS] = {0};
    uint64_t began_ns = clock_now_ns();
    struct rusage usage;

    if (!launch_go(launch, err) || !await_end(launch->pid, err))
        return false;

    uint64_t elapsed_ns = clock_now_ns() - began_ns;
    if (!reap(launch->pid, tally->result, &usage, err) || launch_failed(launch, err) ||
        !program_counters_read(counters, &usage, columns, err))
        return false;
    tally->result->engine = "none";
    tally_set_program(tally, columns);
    tally_finish(tally, launch->pid, elapsed_ns);
    return true;
}

enum monitor_outcome run_untraced(struct tally *tally, struct error *err)
{
    const struct monitor_request *request = tally->request;
    struct program_counters *counters = NULL;
    struct launch launch;

    guard_begin_watch(NULL);
    if (launch_start(&launch, request->command, request->user, guard_restore, err))
        counters = program_counters_open(request->counters, launch.pid, err);

    bool ok = counters && count_program(tally, &launch, counters, err);
    if (counters)
        program_counters_close(counters);
    launch_close(&launch);
    guard_end_watch();
    return ok ? MONITOR_DONE : MONITOR_FAILED;
}
