/* Starting to trace a thread, and saying why that was refused. */
#include "linux/tracee.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <unistd.h>

static const long OPTIONS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                            PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
                            PTRACE_O_TRACESYSGOOD;

enum { YAMA_DESCENDANTS = 1, YAMA_ADMIN = 2, YAMA_NOBODY = 3 };

static void explain_refusal(pid_t tid, struct error *err)
{
    pid_t tracer = proc_tracer_of(tid);
    uint64_t owner = 0;
    bool is_root = geteuid() == 0, is_child = proc_parent_of(tid) == getpid();
    long scope = file_read_number(0, "/proc/sys/kernel/yama/ptrace_scope");

    error_set(err, "cannot trace process %d: ", tid);
    if (tracer) {
        char *name = proc_thread_name(tracer);
        error_append(err, "it is already traced by %s (%d); detach that first", name, tracer);
        free(name);
    } else if (proc_has_ended(tid)) {
        error_append(err, "it has already ended");
    } else if (!is_root && proc_status_number(tid, "Uid", 1, 10, &owner) && owner != geteuid()) {
        error_append(err, "it belongs to another user (uid %" PRIu64 "); run fnstat with sudo",
                     owner);
    } else if (scope == YAMA_NOBODY) {
        error_append(err, "Yama forbids all tracing (kernel.yama.ptrace_scope is 3); "
                          "lower it in /etc/sysctl.d and reboot");
    } else if (!is_root && (scope == YAMA_ADMIN || (scope == YAMA_DESCENDANTS && !is_child))) {
        error_append(err,
                     "Yama forbids it (kernel.yama.ptrace_scope is %ld); run fnstat with sudo, "
                     "or: sudo sysctl kernel.yama.ptrace_scope=%d",
                     scope, is_child ? YAMA_DESCENDANTS : 0);
    } else if (is_child && proc_status_value(getpid(), "Seccomp")) {
        error_append(err, "a seccomp filter refuses ptrace; in Docker, add --cap-add SYS_PTRACE");
    } else {
        error_append(err, "the kernel refuses. It may be a kernel thread, or have made itself "
                          "undumpable; that needs CAP_SYS_PTRACE, which sudo gives");
    }
}

bool tracee_seize(pid_t tid, struct error *err)
{
    if (!proc_hold_spare(err))
        return false;
    if (ptrace(PTRACE_SEIZE, tid, NULL, OPTIONS) == 0)
        return true;

    int cause = errno;
    if (cause == ESRCH)
        error_set(err, "there is no process %d", tid);
    else if (cause == EPERM || cause == EACCES || cause == ENOSYS)
        explain_refusal(tid, err);
    else
        error_from_errno(err, "cannot trace process %d", tid);
    err->number = cause;
    return false;
}

bool tracee_suspend_filter(pid_t tid, bool suspend)
{
    return ptrace(PTRACE_SETOPTIONS, tid, NULL,
                  OPTIONS | (suspend ? PTRACE_O_SUSPEND_SECCOMP : 0)) == 0;
}

bool tracee_has_own_filter(pid_t tid)
{
    if (!proc_status_value(tid, "Seccomp"))
        return false;

    uint64_t ours = proc_status_value(getpid(), "Seccomp_filters");
    return !ours || proc_status_value(tid, "Seccomp_filters") != ours;
}

bool tracee_can_suspend_filter(pid_t tid)
{
    return tracee_suspend_filter(tid, true) && tracee_suspend_filter(tid, false);
}

/* Filters that we are under too, such as a container's, leave room for what we ask. */
bool tracee_allows_any_call(pid_t tid)
{
    return !tracee_has_own_filter(tid) || tracee_can_suspend_filter(tid);
}
