#include "untraced.h"

#include "linux/supervisor.h"
#include "linux/tracee/launch.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

/* Until it is reaped, a process has both its CPU time and its first thread's. */
static bool used_threads(pid_t pid)
{
    struct timespec all;
    clockid_t clock = 0;

    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &all) != 0)
        return false;

    uint64_t first_ns = file_read_number(0, "/proc/%d/schedstat", pid);
    return first_ns && timespec_ns(all) > first_ns;
}

/* Every child that it has waited for has had a page fault. */
static bool used_children(pid_t pid)
{
    enum { CHILDREN_FAULTS_FIELD = 11 };

    return proc_stat_number(pid, 0, CHILDREN_FAULTS_FIELD);
}

/* Each change is looked at before the supervisor takes it, so the end is seen before reaping. */
static bool await_end(struct child *child, struct result *result, uint64_t *ended_ns,
                      struct error *err)
{
    while (!child->has_ended) {
        siginfo_t info = {0};
        bool is_over = waitid(P_PID, (id_t)child->pid, &info,
                              WEXITED | WSTOPPED | WCONTINUED | WNOWAIT) == 0 &&
                       info.si_code != CLD_STOPPED && info.si_code != CLD_CONTINUED;

        *ended_ns = clock_now_ns();
        result->used_threads = is_over && used_threads(child->pid);
        result->used_children = is_over && used_children(child->pid);
        if (!supervisor_watch_child(child, false, err))
            return false;
    }
    result->exit_status = child->exit_status;
    result->was_interrupted = child->was_told_to_end;
    return true;
}

static bool count_program(struct result_builder *builder, struct launch *launch,
                          struct program_counters *counters, struct error *err)
{
    uint64_t columns[LEDGER_MOST_COLUMNS] = {0};
    uint64_t began_ns = clock_now_ns(), ended_ns = 0;
    struct child child = {.pid = launch->pid};

    if (!launch_go(launch, err) || !await_end(&child, builder->result, &ended_ns, err) ||
        launch_failed(launch, err) || !program_counters_read(counters, &child.usage, columns, err))
        return false;
    builder->result->engine = "none";
    builder_set_program(builder, columns);
    builder_finish(builder, launch->pid, ended_ns - began_ns);
    return true;
}

enum tracer_outcome run_untraced(struct result_builder *builder, struct error *err)
{
    const struct tracer_request *request = builder->request;
    struct program_counters *counters = NULL;
    struct launch launch;

    supervisor_begin_watch(NULL);
    if (launch_start(&launch, request->command, request->user, supervisor_restore, err))
        counters = program_counters_open(request->counters, launch.pid, err);

    bool ok = counters && count_program(builder, &launch, counters, err);
    if (counters)
        program_counters_close(counters);
    launch_close(&launch);
    supervisor_end_watch();
    return ok ? TRACER_DONE : TRACER_FAILED;
}
