/* Queues real-time signals, takes them all in a row, and then calls work(). */
#include "event.h"
#include <signal.h>
#include <unistd.h>

enum { SIGNALS = 3000, UNSUPPORTED = 77 };

static volatile sig_atomic_t taken;

/* The pause makes the backlog last for a second on any machine. */
static void on_signal(int number)
{
    (void)number;
    taken++;
    usleep(200);
}

OPAQUE void work(void)
{
    EVENTS(1);
}

int main(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    signal(SIGRTMIN, on_signal);
    sigprocmask(SIG_BLOCK, &set, NULL);
    for (int i = 0; i < SIGNALS; i++)
        if (sigqueue(getpid(), SIGRTMIN, (union sigval){0}) != 0)
            return UNSUPPORTED;
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    work();
    return taken != SIGNALS;
}
