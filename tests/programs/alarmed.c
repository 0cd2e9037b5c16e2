/* Calls work() under a fast timer until the input ends, and then says whether it blocks signals. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include "event.h"

enum { PERIOD_US = 500, CALLS_A_POLL = 1000 };

static volatile int calls;

OPAQUE void work(void)
{
    calls++;
}

static void on_alarm(int signal)
{
    (void)signal;
}

int main(void)
{
    sigset_t mask;

    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, PERIOD_US}, {0, PERIOD_US}}, NULL);
    while (poll(&(struct pollfd){.events = POLLIN}, 1, 0) <= 0)
        for (int i = 0; i < CALLS_A_POLL; i++)
            work();
    sigprocmask(SIG_BLOCK, NULL, &mask);
    puts(sigismember(&mask, SIGTERM) ? "blocked" : "open");
}
