/* Trying ptrace on processes made for the purpose. */
#include "count/tracer.h"
#include "linux/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A child that does nothing until it is killed, or we end. */
static pid_t start_idler(int *lifeline, struct error *err)
{
    int ends[2];
    char byte = 0;

    if (pipe2(ends, O_CLOEXEC) != 0) {
        error_from_errno(err, "cannot make a pipe");
        return -1;
    }
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[1]);
        _exit(read(ends[0], &byte, 1) != 0);
    }
    if (pid < 0) {
        error_from_errno(err, "cannot start a process");
        close(ends[1]);
    }
    close(ends[0]);
    *lifeline = ends[1];
    return pid;
}

/* The tracer is a process of its own, so that the idler is let go when it exits. For a sibling it
 * is handed an idler of ours; otherwise it starts one itself. */
static void __attribute__((noreturn)) run_tracer(pid_t sibling, int report_fd)
{
    struct error err;
    int lifeline = -1;
    pid_t idler = sibling ? sibling : start_idler(&lifeline, &err);

    if (idler > 0 && tracee_seize(idler, &err))
        _exit(0);
    _exit(write(report_fd, &err, sizeof err) == sizeof err ? 1 : 2);
}

static bool try_tracing(pid_t sibling, struct error *err)
{
    int report[2], status = 0;

    if (pipe2(report, O_CLOEXEC | O_NONBLOCK) != 0)
        return error_from_errno(err, "cannot make a pipe");

    pid_t tracer = fork();
    if (tracer == 0)
        run_tracer(sibling, report[1]);

    bool ok = (tracer > 0 && TEMP_FAILURE_RETRY(waitpid(tracer, &status, 0)) == tracer) ||
              error_from_errno(err, "cannot run a process");
    if (ok && status != 0 && read(report[0], err, sizeof *err) != sizeof *err)
        error_set(err, "trying ptrace is fatal here, so a seccomp filter must forbid it");
    close(report[0]);
    close(report[1]);
    return ok && status == 0;
}

bool tracer_can_trace(struct error *err)
{
    return try_tracing(0, err);
}

bool tracer_can_attach(struct error *err)
{
    int lifeline = -1;
    pid_t idler = start_idler(&lifeline, err);

    if (idler < 0)
        return false;

    bool ok = try_tracing(idler, err);
    close(lifeline);
    return (TEMP_FAILURE_RETRY(waitpid(idler, NULL, 0)) == idler ||
            error_from_errno(err, "cannot wait for a process")) &&
           ok;
}
