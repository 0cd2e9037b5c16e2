/* storm long|brief: one long call, or many brief ones, under a fast timer. Prints the turns or the
 * calls, then the signals. Fails if a handler saw an address that is not the program's.
 * With a second argument, another timer sends a signal that is ignored. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

enum { WANTED_TICKS = 2000, PERIOD_US = 300, IGNORED_PERIOD_NS = 470000 };

volatile long ticks;
void *interrupted[1 << 16];

void on_tick(int signal, siginfo_t *info, void *context);
long weather(long wanted_ticks), brief(long number);

static long call_briefly(const sigset_t *alarm)
{
    long twice = 0;

    sigprocmask(SIG_UNBLOCK, alarm, NULL);
    while (ticks < WANTED_TICKS)
        twice = brief(twice);
    sigprocmask(SIG_BLOCK, alarm, NULL);
    return twice;
}

static void start_ignored_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGWINCH};
    struct itimerspec period = {{0, IGNORED_PERIOD_NS}, {0, IGNORED_PERIOD_NS}};
    timer_t timer;

    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &period, NULL);
}

int main(int argc, char **argv)
{
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO};
    struct itimerval timer = {{0, PERIOD_US}, {0, PERIOD_US}};
    sigset_t alarm;
    Dl_info place;

    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &timer, NULL);
    if (argc > 2)
        start_ignored_timer();
    long twice =
        argc > 1 && strcmp(argv[1], "long") == 0 ? weather(WANTED_TICKS) : call_briefly(&alarm);
    printf("%ld %ld\n", twice / 2, ticks);
    for (long tick = 1; tick <= WANTED_TICKS; tick++)
        if (!dladdr(interrupted[tick], &place))
            return 1;
}
