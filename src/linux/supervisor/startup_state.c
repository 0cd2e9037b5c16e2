/* The signals and limits that fnstat was started with, which the program is to have too. */
#include "private.h"

#include <errno.h>
#include <string.h>

static const int raised_limits[] = {RLIMIT_NOFILE, RLIMIT_MEMLOCK};

static struct {
    bool is_known;
    sigset_t mask;
    bool is_ignored[NSIG];
    struct rlimit limits[COUNT_OF(raised_limits)];
} startup;

bool startup_state_remember(struct error *err)
{
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        startup.is_ignored[signal] =
            sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
    }
    for (size_t i = 0; i < COUNT_OF(raised_limits); i++)
        if (getrlimit(raised_limits[i], &startup.limits[i]) != 0)
            return error_from_errno(err, "cannot read the resource limits");
    startup.mask = signal_mask(SIG_BLOCK, 0);
    startup.is_known = true;
    return true;
}

bool startup_state_ignores(int signal)
{
    return startup.is_ignored[signal];
}

void startup_state_raise_limits(void)
{
    for (size_t i = 0; i < COUNT_OF(raised_limits); i++) {
        struct rlimit limit = {startup.limits[i].rlim_max, startup.limits[i].rlim_max};
        if (setrlimit(raised_limits[i], &limit) != 0)
            say_verbose("cannot raise a resource limit: %s", strerror(errno));
    }
}

void supervisor_restore(void)
{
    if (!startup.is_known)
        return;
    death_watch_note_program();
    /* Lowering a limit cannot fail, and the signals that cannot be set were never changed. */
    for (size_t i = 0; i < COUNT_OF(raised_limits); i++)
        (void)setrlimit(raised_limits[i], &startup.limits[i]);
    for (int signal = 1; signal < NSIG; signal++)
        signal_set_disposition(signal, startup.is_ignored[signal] ? SIG_IGN : SIG_DFL);
    (void)sigprocmask(SIG_SETMASK, &startup.mask, NULL);
}
