#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include "event.h"

static siginfo_t last;
static volatile sig_atomic_t arrived;

static void on_signal(int sig, siginfo_t *info, void *context)
{
    (void)sig, (void)context;
    EVENTS(1);
    last = *info;
    arrived = 1;
}

static void print_next(const char *how, pid_t sender)
{
    while (!arrived)
        continue;
    arrived = 0;
    printf("%s: signal %d code %d sender %d value %d\n", how, last.si_signo, last.si_code,
           last.si_pid == sender, last.si_value.sival_int);
}

OPAQUE void provoke(void)
{
    kill(getpid(), SIGUSR1);
    print_next("kill", getpid());
    raise(SIGUSR1);
    print_next("raise", getpid());
    sigqueue(getpid(), SIGUSR1, (union sigval){.sival_int = 41});
    print_next("sigqueue", getpid());
    kill(getpid(), SIGTRAP);
    print_next("kill", getpid());
    sigqueue(getpid(), SIGTRAP, (union sigval){.sival_int = 42});
    print_next("sigqueue", getpid());

    timer_t timer;
    struct sigevent expiry = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    expiry.sigev_value.sival_int = 43;
    timer_create(CLOCK_MONOTONIC, &expiry, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000}, NULL);
    print_next("timer", -1);

    pid_t child = fork();
    if (child == 0)
        _exit(44);
    print_next("child", child);
    wait(NULL);
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    sigaction(SIGCHLD, &action, NULL);
    provoke();
    return 0;
}
