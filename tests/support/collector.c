#include "collector.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

/* Anywhere else it might have a lock that the other threads need. */
static bool stop_if_between_rounds(pid_t collector)
{
    struct user_regs_struct registers;

    assert_int_equal(ptrace(PTRACE_SEIZE, collector, NULL, NULL), 0);
    assert_int_equal(ptrace(PTRACE_INTERRUPT, collector, NULL, NULL), 0);
    assert_int_equal(waitpid(collector, NULL, __WALL), collector);
    assert_int_equal(ptrace(PTRACE_GETREGS, collector, NULL, &registers), 0);
    if (registers.orig_rax == SYS_poll)
        return true;
    collector_release(collector);
    return false;
}

pid_t collector_hold(struct process *fnstat)
{
    need_ptrace();
    process_expect(fnstat, "worker=");

    pid_t collector = (pid_t)strtol(process_expect(fnstat, " begun"), NULL, 10);
    wait_until(stop_if_between_rounds(collector));
    return collector;
}

void collector_release(pid_t collector)
{
    assert_int_equal(ptrace(PTRACE_DETACH, collector, NULL, NULL), 0);
}
