/* The process that the user started. */
#include "private.h"

#include <sys/wait.h>
#include <unistd.h>

#define AWAITED_SIGNALS (RELAYED_SIGNALS | SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(RELAY))

static void obey_worker(int signal_or_news, sigset_t *awaited)
{
    uint64_t stops = JOB_CONTROL_SIGNALS & ~SIGNAL_BIT(SIGCONT);

    if (signal_or_news != WORKER_LEFT_JOB) {
        job_stop_with_program(signal_or_news);
    } else {
        *awaited = signal_set(AWAITED_SIGNALS & ~stops);
        signal_mask(SIG_UNBLOCK, stops);
    }
}

static int relay_until_end(pid_t worker)
{
    sigset_t awaited = signal_set(AWAITED_SIGNALS);

    survivor_watch();
    for (bool owes_continue = false;;) {
        siginfo_t info = {0};
        int status = 0, signal = sigwaitinfo(&awaited, &info);
        bool relays = signal > 0 && signal != SIGCHLD && info.si_pid != worker;

        if (signal == SIGCHLD && waitpid(worker, &status, WNOHANG) == worker)
            return survivor_conclude(status);
        if (signal == RELAY && info.si_pid == worker)
            obey_worker(info.si_value.sival_int, &awaited);
        /* The terminal and the shell stop and continue the whole job. A request to stop that is
         * still queued when it is continued is out of date. */
        if (signal == SIGCONT) {
            relays &= owes_continue;
            owes_continue = false;
            signal_take_if_pending(RELAY);
        } else if (signal_is_in(JOB_CONTROL_SIGNALS, signal)) {
            relays = owes_continue = info.si_code != SI_KERNEL;
        }
        /* It fails only if the worker has just ended, which SIGCHLD will tell. */
        if (relays && signal != RELAY && !(signal == SIGHUP && inheritance_ignores(SIGHUP)))
            (void)sigqueue(worker, RELAY, (union sigval){.sival_int = signal});
    }
}

int guard_run(int (*work)(void *context), void *context)
{
    pid_t front = getpid();
    struct error err;

    if (!inheritance_remember(&err) || !job_share(&err) || !survivor_share(&err))
        return say_failure(&err);
    signal_mask(SIG_BLOCK, AWAITED_SIGNALS);
    signal_set_disposition(SIGCHLD, SIG_DFL);

    pid_t worker = fork();
    if (worker < 0) {
        error_from_errno(&err, "cannot start the tracing process");
        return say_failure(&err);
    }
    return worker == 0 ? worker_run(front, work, context) : relay_until_end(worker);
}
