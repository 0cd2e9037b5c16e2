/* The child queues 500 numbered signals while the parent makes 2,000 calls. The handler makes one more. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include "event.h"

enum { SIGNALS = 500, CALLS = 2000 };

static volatile int received, out_of_order;

OPAQUE int work(int n)
{
    EVENTS(n);
    return n * 3 + 1;
}

static void on_signal(int sig, siginfo_t *info, void *context)
{
    (void)sig, (void)context;
    out_of_order += info->si_code != SI_QUEUE || info->si_value.sival_int != received;
    received++;
    work(1);
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    pid_t parent = getpid();
    sigaction(SIGRTMIN, &action, NULL);
    if (fork() == 0) {
        for (int i = 0; i < SIGNALS; i++) {
            while (sigqueue(parent, SIGRTMIN, (union sigval){.sival_int = i}) != 0)
                sched_yield();
            usleep(50);
        }
        _exit(0);
    }
    for (int i = 0; i < CALLS; i++)
        work(1);
    wait(NULL);
    printf("%d received, %d out of order\n", received, out_of_order);
    return 0;
}
