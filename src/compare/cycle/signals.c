#include "signals.h"

#include "linux/supervisor.h"

#include <sys/signalfd.h>
#include <unistd.h>

bool signals_catch(struct signals *signals, struct error *err)
{
    struct sigaction hangup;
    sigset_t stopping;

    sigemptyset(&stopping);
    sigaddset(&stopping, SIGINT);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGQUIT);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup */
        sigaddset(&stopping, SIGHUP);

    sigset_t held = stopping;
    sigaddset(&held, SIGPIPE);
    sigaddset(&held, SIGXFSZ);
    signals->fd = signalfd(-1, &stopping, SFD_CLOEXEC | SFD_NONBLOCK);
    return (signals->fd >= 0 && sigprocmask(SIG_BLOCK, &held, &signals->inherited_mask) == 0 &&
            sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL},
                      &signals->inherited_child_action) == 0) ||
           error_from_errno(err, "cannot catch signals");
}

int signals_take(const struct signals *signals)
{
    struct signalfd_siginfo info;

    if (read(signals->fd, &info, sizeof info) != sizeof info)
        return 0;
    supervisor_note_fatal_signal((int)info.ssi_signo);
    return (int)info.ssi_signo;
}

bool signals_restore(const struct signals *signals, struct error *err)
{
    return (sigaction(SIGCHLD, &signals->inherited_child_action, NULL) == 0 &&
            sigprocmask(SIG_SETMASK, &signals->inherited_mask, NULL) == 0) ||
           error_from_errno(err, "cannot restore the signals");
}
