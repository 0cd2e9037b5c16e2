/* Our own signals. sigprocmask and sigaction fail only on bad arguments. */
#include "private.h"

sigset_t signal_set(uint64_t signals)
{
    sigset_t set;

    sigemptyset(&set);
    for (int signal = 1; signal < NSIG; signal++)
        if (signal_is_in(signals, signal))
            sigaddset(&set, signal);
    return set;
}

sigset_t signal_mask(int how, uint64_t signals)
{
    sigset_t set = signal_set(signals), before;

    (void)sigprocmask(how, &set, &before);
    return before;
}

void signal_handle(int signal, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};

    (void)sigaction(signal, &action, NULL);
}

void signal_set_disposition(int signal, void (*disposition)(int))
{
    (void)sigaction(signal, &(struct sigaction){.sa_handler = disposition}, NULL);
}

void signal_suffer(int signal)
{
    signal_set_disposition(signal, SIG_DFL);
    (void)raise(signal);
    signal_mask(SIG_UNBLOCK, SIGNAL_BIT(signal));
}

bool signal_take_if_pending(int signal)
{
    sigset_t set = signal_set(SIGNAL_BIT(signal));

    return sigtimedwait(&set, NULL, &(struct timespec){0}) == signal;
}
