#include "untraced.h"

#include "guard.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>

static bool await_end(pid_t pid, int *exit_status, struct rusage *usage, struct error *err)
{
    for (bool is_suspended = false;;) {
        struct guard_news news = {0};
        int status = 0;

        if (guard_take_news(&news))
            guard_pass_on(news.signals, pid);
        if (news.is_orphaned || news.internal_error)
            return error_set(err, "fnstat was killed; the program runs on");
        if (wait4(pid, &status, WUNTRACED | WCONTINUED, usage) < 0) {
            if (errno == EINTR)
                continue;
            return error_from_errno(err, "cannot wait for the program");
        }
        if (WIFSTOPPED(status) || is_suspended)
            guard_mirror(WIFSTOPPED(status) ? WSTOPSIG(status) : SIGCONT);
        is_suspended = WIFSTOPPED(status);
        if (WIFEXITED(status) || WIFSIGNALED(status)) {
            *exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            return true;
        }
    }
}

static bool count_program(struct tally *tally, struct launch *launch,
                          struct program_counters *counters, struct error *err)
{
    uint64_t columns[LEDGER_MOST_COLUMNS] = {0};
    uint64_t began_ns = clock_now_ns();
    struct rusage usage;

    if (!launch_go(launch, err) ||
        !await_end(launch->pid, &tally->result->exit_status, &usage, err))
        return false;

    uint64_t elapsed_ns = clock_now_ns() - began_ns;
    if (launch_failed(launch, err) || !program_counters_read(counters, &usage, columns, err))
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
