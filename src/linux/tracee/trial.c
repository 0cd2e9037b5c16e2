/* Trying ptrace on processes made for the purpose. */
#include "linux/tracee.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A child that does nothing until it is killed, or we end. */
static pid_t start_idler(struct error *err)
{
    pid_t parent = getpid(), pid = fork();

    if (pid == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
            while (getppid() == parent)
                pause();
        _exit(0);
    }
    if (pid < 0)
        error_from_errno(err, "cannot start a process");
    return pid;
}

struct trial {
    pid_t sibling; /* an idler of ours; with 0, the tracer starts one itself */
    struct error err;
};

static int run_tracer(void *context)
{
    struct trial *trial = context;
    pid_t idler = trial->sibling ? trial->sibling : start_idler(&trial->err);

    return idler <= 0 || !tracee_seize(idler, &trial->err);
}

/* The tracer is a process of its own, so that the idler is let go when it exits. */
static bool try_tracing(pid_t sibling, struct error *err)
{
    struct trial *trial = proc_share_with_children(sizeof *trial);

    if (!trial)
        return error_from_errno(err, "cannot run a process");
    trial->sibling = sibling;
    error_set(&trial->err, "trying ptrace is fatal here, so a seccomp filter must forbid it");

    int status = proc_run_in_child(run_tracer, trial);
    *err = trial->err;
    (void)munmap(trial, sizeof *trial);
    return status < 0 ? error_from_errno(err, "cannot run a process") : status == 0;
}

bool tracee_can_seize_child(struct error *err)
{
    return try_tracing(0, err);
}

bool tracee_can_seize_other(struct error *err)
{
    pid_t idler = start_idler(err);

    if (idler < 0)
        return false;

    bool ok = try_tracing(idler, err);
    (void)kill(idler, SIGKILL);
    return (TEMP_FAILURE_RETRY(waitpid(idler, NULL, 0)) == idler ||
            error_from_errno(err, "cannot wait for a process")) &&
           ok;
}
