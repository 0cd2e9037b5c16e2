/* Standing in for the user's process towards the program: its signals, its stops and its end. */
#include "private.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static int fatal_signal;

static void pass_on(int signal, pid_t program)
{
    bool has_it = worker_take_copy(signal) && getpgid(program) == getpgrp();

    if (!has_it && kill(program, signal) != 0 && errno != ESRCH)
        say_note("cannot pass signal %d on to the program: %s", signal, strerror(errno));
}

/* The kernel merges signals that are pending, but for real-time ones. */
void supervisor_pass_on(uint64_t signals, pid_t program)
{
    for (int signal = 1; signal < NSIG; signal++) {
        unsigned count =
            signal_is_in(signals & RELAYED_SIGNALS, signal) ? worker_take_relays(signal) : 0;

        for (unsigned i = 0; i < count && (i == 0 || signal >= SIGRTMIN); i++)
            pass_on(signal, program);
    }
}

bool supervisor_watch_child(struct child *child, bool waits, struct error *err)
{
    while (!child->has_ended) {
        struct supervisor_events events = {0};
        int status = 0;

        if (supervisor_take_events(&events))
            supervisor_pass_on(events.signals, child->pid);
        child->was_told_to_end |= (events.signals & ENDING_SIGNALS) != 0;
        if (events.is_orphaned || events.internal_error)
            return error_set(err, "fnstat was killed; the program runs on");

        pid_t changed = wait4(child->pid, &status, WUNTRACED | WCONTINUED | (waits ? 0 : WNOHANG),
                              &child->usage);
        if (changed == 0)
            break;
        if (changed < 0 && errno != EINTR)
            return error_from_errno(err, "cannot wait for the program");
        if (changed < 0)
            continue;
        if (WIFSTOPPED(status) || child->is_suspended)
            supervisor_mirror_stop(child->pid, WIFSTOPPED(status) ? WSTOPSIG(status) : SIGCONT);
        child->is_suspended = WIFSTOPPED(status);
        child->has_ended = WIFEXITED(status) || WIFSIGNALED(status);
        child->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        if (WIFSIGNALED(status))
            supervisor_note_fatal_signal(WTERMSIG(status));
    }
    return true;
}

void supervisor_note_fatal_signal(int signal)
{
    if (!fatal_signal && signal_is_in(ENDING_SIGNALS, signal))
        fatal_signal = signal;
}

int supervisor_finish(int status)
{
    /* Ctrl-C ends a script even if it came so early that there are no counts. */
    if (!fatal_signal ||
        (status != 128 + fatal_signal && !(fatal_signal == SIGINT && worker_has_had_copy(SIGINT))))
        return status;
    /* A core of ours would replace the program's. */
    if (fflush(NULL) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0)
        signal_suffer(fatal_signal);
    return status;
}
