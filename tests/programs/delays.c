/* Time that a thread spends off the CPU while fnstat is at work. It prints its own readings of the
 * clocks, in nanoseconds.
 *   delays signal N  spin() is called N times. Then held() works for 10 ms, stops its tracer, and
 *                    raises a signal, at which it waits for a fifth of a second.
 *   delays exit N    the same, but held() ends the process
 *   delays rival     spin() is called over and over, on one CPU with a thread that keeps waking
 *   delays timer N   each of a few calls of burn(), which works for 1 ms, gets a signal, the first
 *                    after N microseconds
 *   delays newcomers each of many threads gets a signal about its first call of step(), and then
 *                    calls stroll(), which takes a hundred steps of 10 microseconds */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#include "event.h"
#include "proc.h"

enum { HELD_US = 200000, HELD_WORK_NS = 10000000 };
enum { SPINS = 200000, TURNS = 1000, COLD_CALLS = 15, BURN_NS = 1000000 };
enum { NEWCOMERS = 200, NEWCOMERS_APART_NS = 200, STEPS = 100, STEP_NS = 10000 };
enum { LONGEST_TICK_NS = 20000 };

#define CHECK(condition) ((condition) ? (void)0 : abort())

static long now_ns(clockid_t clock)
{
    struct timespec now;

    CHECK(clock_gettime(clock, &now) == 0);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* A leap of the clock is not work: a virtual machine may charge a thread for its host's delays. */
static void work_for(long ns)
{
    for (long before = now_ns(CLOCK_THREAD_CPUTIME_ID), now; ns > 0; before = now) {
        now = now_ns(CLOCK_THREAD_CPUTIME_ID);
        ns -= MIN(now - before, LONGEST_TICK_NS);
    }
}

static long cpu_ns[NEWCOMERS], wall_ns[NEWCOMERS];
static int timed_calls;

/* These times include those of the call's probes. */
static void time_call(void (*function)(void))
{
    long wall = now_ns(CLOCK_MONOTONIC), cpu = now_ns(CLOCK_THREAD_CPUTIME_ID);

    function();
    cpu_ns[timed_calls] = now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu;
    wall_ns[timed_calls++] = now_ns(CLOCK_MONOTONIC) - wall;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static void print_medians(void)
{
    qsort(cpu_ns, timed_calls, sizeof(long), compare_times);
    qsort(wall_ns, timed_calls, sizeof(long), compare_times);
    printf("cpu=%ld wall=%ld\n", cpu_ns[timed_calls / 2], wall_ns[timed_calls / 2]);
}

static void print_time(const char *label, long ns)
{
    CHECK(dprintf(STDOUT_FILENO, "%s=%ld\n", label, ns) > 0);
}

OPAQUE void spin(int turns)
{
    for (volatile int i = 0; i < turns; i++)
        continue;
}

OPAQUE void held(int to_waker, int exits)
{
    long start = now_ns(CLOCK_MONOTONIC);

    work_for(HELD_WORK_NS);
    CHECK(kill(getppid(), SIGSTOP) == 0 && write(to_waker, "", 1) == 1);
    print_time("worked", now_ns(CLOCK_MONOTONIC) - start);
    if (exits)
        _exit(0);
    CHECK(kill(getpid(), SIGURG) == 0);
}

static void hold_tracer(int spins, int exits)
{
    int ready[2], stopped[2];
    pid_t tracer = getppid(), self = getpid();
    char byte = 0;

    CHECK(pipe(ready) == 0 && pipe(stopped) == 0);
    pid_t waker = fork();
    if (waker == 0) {
        CHECK(write(ready[1], "", 1) == 1 && read(stopped[0], &byte, 1) == 1);
        await_state(self, "tZ");
        print_time("stopped", now_ns(CLOCK_MONOTONIC));
        usleep(HELD_US);
        print_time("released", now_ns(CLOCK_MONOTONIC));
        _exit(kill(tracer, SIGCONT));
    }
    CHECK(waker > 0 && read(ready[0], &byte, 1) == 1);
    for (int i = 0; i < spins; i++)
        spin(TURNS);
    print_time("called", now_ns(CLOCK_MONOTONIC));
    held(stopped[1], exits);
    print_time("returned", now_ns(CLOCK_MONOTONIC));
}

static void *keep_waking(void *arg)
{
    prctl(PR_SET_TIMERSLACK, 1);
    for (;;)
        usleep(20);
    return arg;
}

static void spin_beside_rival(void)
{
    pthread_t thread;
    cpu_set_t one = {0};

    CPU_SET(sched_getcpu(), &one);
    CHECK(!sched_setaffinity(0, sizeof one, &one) &&
          !pthread_create(&thread, NULL, keep_waking, NULL));
    for (int i = 0; i < SPINS; i++)
        spin(TURNS);
}

OPAQUE void burn(void)
{
    work_for(BURN_NS);
}

static void on_alarm(int signal)
{
    (void)signal;
}

/* One signal for each call, each time a little later, so that none can starve the program. */
static void burn_under_signals(int first_us)
{
    CHECK(signal(SIGALRM, on_alarm) != SIG_ERR);
    for (int i = 0; i < COLD_CALLS; i++) {
        struct itimerval once = {.it_value.tv_usec = first_us + i * 25};
        CHECK(setitimer(ITIMER_REAL, &once, NULL) == 0);
        time_call(burn);
    }
    print_medians();
}

OPAQUE void step(void)
{
    work_for(STEP_NS);
}

OPAQUE void stroll(void)
{
    for (int i = 0; i < STEPS; i++)
        step();
}

static void *arrive(void *delay_ns)
{
    struct sigevent to_us = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
    struct itimerspec once = {.it_value.tv_nsec = (long)delay_ns};
    timer_t timer;

    to_us._sigev_un._tid = gettid();
    CHECK(!timer_create(CLOCK_MONOTONIC, &to_us, &timer) && !timer_settime(timer, 0, &once, NULL));
    step();
    time_call(stroll);
    CHECK(!timer_delete(timer));
    return NULL;
}

static void signal_newcomers(void)
{
    pthread_t thread;

    CHECK(signal(SIGALRM, on_alarm) != SIG_ERR);
    for (long i = 1; i <= NEWCOMERS; i++)
        CHECK(!pthread_create(&thread, NULL, arrive, (void *)(i * NEWCOMERS_APART_NS)) &&
              !pthread_join(thread, NULL));
    print_medians();
}

int main(int argc, char **argv)
{
    int number = argc == 3 ? atoi(argv[2]) : 0;

    if (strcmp(argv[1], "rival") == 0)
        spin_beside_rival();
    else if (strcmp(argv[1], "newcomers") == 0)
        signal_newcomers();
    else if (strcmp(argv[1], "timer") == 0)
        burn_under_signals(number);
    else
        hold_tracer(number, strcmp(argv[1], "exit") == 0);
    return 0;
}
