/* The process that the user started. */
#include "private.h"

#include <sys/wait.h>
#include <unistd.h>

#define AWAITED_SIGNALS (RELAYED_SIGNALS | SIGNAL_BIT(SIGCHLD))

static void obey_worker(int request, sigset_t *awaited)
{
    uint64_t own = (JOB_CONTROL_SIGNALS & ~SIGNAL_BIT(SIGCONT)) | RARE_SIGNALS;

    if (request != WORKER_LEFT_JOB) {
        job_stop_with_program(request);
    } else {
        *awaited = signal_set(AWAITED_SIGNALS & ~own);
        signal_mask(SIG_UNBLOCK, own);
    }
}

/* It fails only if the worker has just ended, which SIGCHLD will tell. */
static void relay(pid_t worker, int value)
{
    (void)sigqueue(worker, RELAY, (union sigval){.sival_int = value});
}

static bool is_running(pid_t pid)
{
    return proc_status_has(pid, "State", "running");
}

/* timeout(1) signals its child and then the whole group, and systemd each process in turn. A
 * program that runs alone has those as one signal, so we wait until the sender has had its say. */
static void let_sender_finish(pid_t worker, const siginfo_t *info)
{
    enum { BETWEEN_LOOKS_US = 200 };
    uint64_t deadline_ns = clock_now_ns() + MILLISECONDS(100);

    if (info->si_code != SI_USER)
        return;
    if (is_running(info->si_pid))
        relay(worker, info->si_signo + ADVANCE_NOTICE);
    while (is_running(info->si_pid) && clock_now_ns() < deadline_ns)
        (void)usleep(BETWEEN_LOOKS_US);
    signal_take_if_pending(info->si_signo);
}

static int relay_until_end(pid_t worker)
{
    sigset_t awaited = signal_set(AWAITED_SIGNALS);

    death_watch_start();
    for (bool owes_continue = false;;) {
        siginfo_t info = {0};
        int status = 0, signal = sigwaitinfo(&awaited, &info);
        bool relays = signal > 0 && signal != SIGCHLD && info.si_pid != worker;

        if (signal == SIGCHLD && waitpid(worker, &status, WNOHANG) == worker)
            return death_watch_conclude(status);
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
        if (!relays || (signal == SIGHUP && startup_state_ignores(SIGHUP)))
            continue;
        if (!signal_is_in(JOB_CONTROL_SIGNALS | REAL_TIME_SIGNALS, signal))
            let_sender_finish(worker, &info);
        relay(worker, signal);
    }
}

int supervisor_run(int (*work)(void *context), void *context, char *const *command)
{
    pid_t supervisor = getpid();
    struct error err;

    if (!startup_state_remember(&err) || !death_watch_prepare(&err))
        return say_failure(&err);
    signal_mask(SIG_BLOCK, AWAITED_SIGNALS);
    signal_set_disposition(SIGCHLD, SIG_DFL);

    pid_t worker = fork();
    if (worker < 0) {
        error_from_errno(&err, "cannot start the tracing process");
        return say_failure(&err);
    }
    if (worker > 0)
        return relay_until_end(worker);
    process_title_set(command);
    return worker_run(supervisor, work, context);
}
